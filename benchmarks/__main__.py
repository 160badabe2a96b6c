"""python -m benchmarks [CASE...]: each module here that has a `run` function is a case."""

import argparse
import importlib
import pkgutil
import tempfile
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.inputs import SHAPES

found = pkgutil.iter_modules([str(Path(__file__).parent)])
modules = [importlib.import_module(f"benchmarks.{m.name}") for m in found if m.name != "__main__"]
cases = {m.__name__.rpartition(".")[2]: m for m in modules if hasattr(m, "run")}
usual = [name for name, module in cases.items() if not hasattr(module, "BY_NAME_ONLY")]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "cases", nargs="*", help=f"any of {', '.join(cases)}; default: {', '.join(usual)}"
)
parser.add_argument("--sizes", nargs="+", type=int, default=[1_000_000])
parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
parser.add_argument("--only", nargs="+", default=[], help="shapes and commands of *_shapes")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--peer-rounds", type=int, default=3, help="fewer, if peers take minutes")
parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "sitemapkit-bench"))
parser.add_argument("--schema", type=Path, help="sitemap.xsd from sitemaps.org, for xmllint")
options = parser.parse_args()
if unknown := set(options.cases) - set(cases):
    parser.error(f"no case named {unknown.pop()}")

options.data.mkdir(parents=True, exist_ok=True)
for size in options.sizes:
    for name in options.cases or usual:
        cases[name].run(
            Bench(
                options.data,
                size,
                options.rounds,
                options.peer_rounds,
                options.shapes,
                options.only,
                options.schema,
            )
        )
