<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemapkit format=1 file=sitemap-shop.xml section=shop -->
<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<sitemap><loc>https://example.com/sitemap-shop-1.xml.gz</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
<sitemap><loc>https://example.com/sitemap-shop-2.xml.gz</loc><lastmod>2026-09-21T14:13:20+00:00</lastmod></sitemap>
</sitemapindex>
<!-- checksums 6d5a2098 73ab1f2f -->
