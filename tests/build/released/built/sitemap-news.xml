<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemapkit format=1 file=sitemap-news.xml section=news -->
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<sitemap><loc>https://example.com/sitemap-news-1.xml.gz</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
</sitemapindex>
<!-- checksums 8961091a -->
