<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemapkit format=1 file=sitemap.xml -->
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<sitemap><loc>https://example.com/sitemap-blog-1.xml</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
<sitemap><loc>https://example.com/sitemap-blog-2.xml</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
</sitemapindex>
<!-- checksums 1561ffaf 0a6edbea -->
