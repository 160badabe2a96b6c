"""Notices to the search engines that take IndexNow."""
