"""The command line: it parses, calls a public function and renders the result."""
