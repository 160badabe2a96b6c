<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemapkit format=1 file=sitemap-chay.xml section=%D1%87%D0%B0%D0%B9 -->
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<sitemap><loc>https://example.com/sitemap-chay-1.xml.gz</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
<sitemap><loc>https://example.com/sitemap-chay-2.xml.gz</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
</sitemapindex>
<!-- checksums 4a223571 90645601 -->
