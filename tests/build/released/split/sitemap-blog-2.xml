<?xml version="1.0" encoding="UTF-8"?>
<!-- sitemapkit format=1 file=sitemap-blog-2.xml section=%D0%B1%D0%BB%D0%BE%D0%B3 -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="http://www.google.com/schemas/sitemap-image/1.1" xmlns:s="http://www.sitemaps.org/schemas/sitemap/0.9">
<s:url>
  <s:lastmod>2026-01-01</s:lastmod>
  <s:loc><![CDATA[https://example.com/блог/8]]></s:loc>
  <i:image><i:loc>https://example.com/8.jpg</i:loc></i:image>
</s:url>
<s:url>
  <s:lastmod>2026-01-01</s:lastmod>
  <s:loc><![CDATA[https://example.com/блог/9]]></s:loc>
  <i:image><i:loc>https://example.com/9.jpg</i:loc></i:image>
</s:url>
<s:url>
  <s:lastmod>2026-01-01</s:lastmod>
  <s:loc><![CDATA[https://example.com/блог/10]]></s:loc>
  <i:image><i:loc>https://example.com/10.jpg</i:loc></i:image>
</s:url>
</urlset>
