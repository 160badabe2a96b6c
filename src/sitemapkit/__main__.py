from sitemapkit.cli.main import main

main(prog_name="sitemapkit")
