"""Recognises a crawler's export, and reads from it which URLs belong in a sitemap."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.table import patch, present
from sitemapkit.core.urltext import identity
from sitemapkit.rules import exclusions
from sitemapkit.tables.crawler_columns import crawler_columns
from sitemapkit.tables.names import Cells, is_url, mostly, plain

FIELDS = (
    *("status_code", "indexability", "indexability_status", "content_type"),
    *("meta_robots", "x_robots_tag", "noindex", "disallowed", "robots_allowed", "canonical"),
)
_ONLY_IN_CRAWLS = {"status_code", "depth", "inlinks", "response_time", "x_robots_tag"}
_TRUE = "yes|y|true|1|да|истина|так|oui|vrai|ja|wahr|s[iíì]|verdadero|vero|sim|tak|evet|bəli"
_INDEXABLE = re.compile(
    f"(?i)^(?:{_TRUE}|compliant|index(?:able|ierbar|ável|eerbaar)?|indicizzabile|indeksowaln[yae]"
    r"|indexovateln[ýáé]|индексиру(?:ем\w*|ется)|індексован\w*|インデックス(?:登録)?可能?|可索引)$"
)
_NOT_INDEXABLE = re.compile(r"(?i)n[oã]|nicht|nie|nein|н[еі]|fa[lu]|ложь|0$")
_ABOUT_INDEXING = re.compile("(?i)ind[eé]x|[iİ]ndeks|[иі]ндекс|索引|색인")
_MEDIA_TYPE = re.compile(r"(?i)(?:text|image|application|font|video|audio)/[\w.+-]+ *(?:;|$)")
_STATUS = re.compile(r"(?:0|20[0-6]|30[1-8]|4[0-5][0-9]|5[0-3][0-9])(?:\.0)?(?:$| \D)")
_ASSET = (
    r"(?i)^[^?#]*\.(?:css|m?js|png|jpe?g|gif|webp|avif|svg|ico|woff2?|ttf|mp[34]|pdf|zip)(?:[?#]|$)"
)


def verdict_columns(
    names: Sequence[str], samples: Sequence[Cells], mapped: Mapping[str, int | None]
) -> dict[str, int]:
    """Find the columns of `FIELDS`, by name or else by their cells; none if this is no crawl.

    `mapped` has the user's choices, with None for a field that is to be left out.
    """
    found = {f: names.index(name) for f, name in crawler_columns(names).items() if f in FIELDS}
    found |= {field: place for field, place in mapped.items() if place is not None}

    def holding(form: re.Pattern[str]) -> list[int]:
        return [n for n, x in enumerate(samples) if n not in found.values() and mostly(x, form)]

    pages = [n for n in holding(_MEDIA_TYPE) if any("html" in cell for cell in samples[n])]
    if pages and not mostly(_cells(samples, found, "content_type"), _MEDIA_TYPE):
        found["content_type"] = pages[0]
    has_types = mostly(_cells(samples, found, "content_type"), _MEDIA_TYPE)
    for place in holding(_STATUS):
        cells, after = samples[place], samples[place + 1] if place + 1 < len(samples) else []
        has_phrase = "OK" in after or any(cell.upper().startswith("200 OK") for cell in cells)
        is_named = plain(names[place]) in ("status", "статус") and set(cells) != {"0"}
        if (has_phrase or is_named or (has_types and "200" in cells)) and mostly(cells, _STATUS):
            found.setdefault("status_code", place)
    if "status_code" in found:
        for place in holding(re.compile(r"(?i)(?:\w+[ -])?indexable$"))[:1]:
            found.setdefault("indexability", place)
        # In any language, Screaming Frog starts with URL, type, code, phrase, verdict and reason.
        is_frog = (found.get("content_type"), found["status_code"]) == (1, 2) and len(names) > 5
        if is_frog and "OK" in samples[3] and len(set(samples[4])) <= 2:
            verdicts, reasons = samples[4], samples[5]
            is_worded = any(map(str.isalpha, "".join(verdicts)))
            if is_worded and len(reasons) in {0, *map(verdicts.count, verdicts)} - {len(verdicts)}:
                found.setdefault("indexability_status", 5)
    found = {field: place for field, place in found.items() if mapped.get(field, 0) is not None}
    if "indexability_status" in found and not _is_verdict(_cells(samples, found, "indexability")):
        found.pop("indexability", None)  # its words are unknown, so any reason means "no"
    is_crawl = found.keys() & {"status_code", "indexability", "indexability_status"}
    is_crawl |= found.keys() & mapped.keys() & {*FIELDS}
    # A crawler's own verdict already allows for the tags and the canonical.
    needed = {*FIELDS[:4], *mapped} if "indexability" in found else FIELDS
    return {field: place for field, place in found.items() if field in needed} if is_crawl else {}


def require_verdict(
    names: Sequence[str],
    samples: Sequence[Cells],
    found: Mapping[str, int],
    mapped: Mapping[str, int | None],
    source: str,
) -> None:
    """Raise for a table that looks like a crawl, if what it says of its pages cannot be read."""
    named = crawler_columns(names)
    has_types = any(mostly(x, _MEDIA_TYPE) and "html" in "".join(x) for x in samples)
    is_crawl = has_types + len(named.keys() & _ONLY_IN_CRAWLS) > 1
    codes = _cells(samples, found, "status_code")
    has_verdict = bool(found.keys() & {"indexability", "indexability_status"})
    if not _is_verdict(_cells(samples, found, "indexability")):
        field, what = "indexability", "says yes or no to whether a page is indexable"
    elif has_verdict:
        return
    elif is_crawl and "status_code" not in mapped and not any(map(_STATUS.match, codes)):
        field, what = "status_code", "holds the HTTP status"
    elif "indexability" not in mapped and (
        (has_types and codes and len(names) > 4 and not named)
        or _has_unread_verdict(names, samples, found)
    ):
        field, what = "indexability", "says whether a page is indexable"
    else:
        return
    listed = ", ".join(repr(name[:40]) for name in names[:12])
    raise SourceError(
        f"{source} looks like a crawler's export, but no column that can be read {what} (it has "
        f"{listed}). Name it with --column {field}=NAME, or name a column that is filled only for "
        f"pages to leave out with --column indexability_status=NAME. To do without: "
        f"--column {field}="
    )


def _has_unread_verdict(
    names: Sequence[str], samples: Sequence[Cells], found: Mapping[str, int]
) -> bool:
    """Look for a column of two words that is named for indexing, or puts some 200s with errors."""
    codes = _cells(samples, found, "status_code")
    has_tags = bool(found.keys() & {"meta_robots", "noindex"})
    for place, cells in enumerate(samples):
        words = {cell for cell in cells if not cell[0].isdigit()}
        if place in found.values() or len(words) != 2 or len(cells) != len(codes):
            continue
        rows = list(zip(codes, cells, strict=True))
        of_pages = {cell for code, cell in rows if code.startswith("200")}
        of_errors = {cell for code, cell in rows if code.startswith(("3", "4"))}
        is_like_verdict = of_pages == words and len(of_errors) == 1 and not has_tags
        if not any(map(is_url, words)) and (
            is_like_verdict or _ABOUT_INDEXING.search(names[place])
        ):
            return True
    return False


def _cells(samples: Sequence[Cells], found: Mapping[str, int], field: str) -> Cells:
    return samples[found[field]] if field in found else []


def _is_verdict(cells: Cells) -> bool:
    return any(map(_INDEXABLE.match, cells)) or all(map(_NOT_INDEXABLE.match, cells))


def with_verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a `verdict` to rows that have a crawler's columns."""
    given = present(rows, FIELDS)
    if not given:
        return rows
    has_canonical = "canonical" in given and "indexability" not in given
    facts = rows.select(
        *(name for name in given if name != "canonical"),
        is_asset=pl.col("loc").str.contains(_ASSET),
        has_other_canonical=_has_other_canonical(rows) if has_canonical else False,
    )
    # Rows differ in few ways, so each way is judged once.
    kinds = facts.hash_rows()
    is_first = kinds.is_first_distinct()
    verdicts = facts.filter(is_first).select(_verdict(given)).to_series()
    verdict = kinds.replace_strict(kinds.filter(is_first), verdicts, return_dtype=pl.String)
    return rows.with_columns(verdict=verdict.cast(pl.String)).drop(given)


def _verdict(given: Sequence[str]) -> pl.Expr:
    status, indexability, reason, content, meta, header, noindex, disallowed, allowed = (
        pl.col(name).str.to_lowercase().str.strip_chars().fill_null("")
        if name in given
        else pl.lit("")
        for name in FIELDS[:-1]
    )
    yes = f"^(?:{_TRUE})$"
    code = status.str.extract(r"^([0-9]{3}|0)\b").cast(pl.Int16)
    explanation = status + " " + reason  # Netpeak Spider writes "200 OK & Noindex"
    # A crawler calls these pages not indexable too, though it has not seen them.
    unanswered = (
        code.is_in([0, 408, 429]).fill_null(False)
        | (code >= 500).fill_null(False)
        | (code.is_null() & explanation.str.contains("server error|no response|time.?out"))
    )
    has_type = content.str.contains("^[a-z]+/")
    is_refused = (
        ~indexability.str.contains(_INDEXABLE.pattern) & (indexability != "")
        if "indexability" in given
        else (reason != "") & ~reason.str.contains(_INDEXABLE.pattern)
    )
    is_noindex = noindex.str.contains(yes) | pl.any_horizontal(
        each.str.contains(r"noindex|(?:^|,)\s*none\s*(?:,|$)") for each in (status, meta, header)
    )
    is_copy = explanation.str.contains("[ck]an[oóô]ni|канон") | pl.col("has_other_canonical")
    is_blocked = explanation.str.contains("robots.txt|disallow") | disallowed.str.contains(yes)
    is_blocked |= (allowed != "") & ~allowed.str.contains(yes)
    is_redirect = (code.is_between(300, 399) & (code != 304)) | explanation.str.contains("redirect")
    tests = (
        (is_blocked, exclusions.DISALLOWED),
        (pl.col("is_asset") & (unanswered | ~has_type), exclusions.NOT_A_PAGE),
        (unanswered, exclusions.UNANSWERED),
        (is_redirect, exclusions.REDIRECT),
        (code.is_in([404, 410]), exclusions.GONE),
        (has_type & ~content.str.contains("html"), exclusions.NOT_A_PAGE),
        (is_copy, exclusions.CANONICAL),
        ((code >= 400) | is_refused | is_noindex, exclusions.NOT_INDEXABLE),
    )
    return pl.coalesce(pl.when(test).then(pl.lit(rule.id)) for test, rule in tests)


def _has_other_canonical(rows: pl.DataFrame) -> pl.Series:
    loc, canonical = rows["loc"].str.strip_chars(), rows["canonical"].str.strip_chars()
    differs = (canonical != loc) & canonical.str.contains("^https?://") & loc.str.contains("://")
    return patch(
        differs.fill_null(False),
        differs,
        lambda _: identity(loc.filter(differs)) != identity(canonical.filter(differs)),
    )
