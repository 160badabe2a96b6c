// Counts a local tree's pages with oxffaa/gopher-parse-sitemap. Arguments: FOLDER BASE_URL COUNT.
package main

import (
	"bufio"
	"compress/gzip"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	sitemap "github.com/oxffaa/gopher-parse-sitemap"
)

func main() {
	folder, baseURL, count := os.Args[1], os.Args[2], 0
	readFile := func(listed sitemap.IndexEntry) error {
		file, err := os.Open(filepath.Join(folder, strings.TrimPrefix(listed.GetLocation(), baseURL)))
		if err != nil {
			return err
		}
		defer file.Close()
		text, err := gzip.NewReader(bufio.NewReaderSize(file, 1<<16))
		if err != nil {
			return err
		}
		return sitemap.Parse(bufio.NewReaderSize(text, 1<<16), func(sitemap.Entry) error {
			count++
			return nil
		})
	}
	if err := sitemap.ParseIndexFromFile(filepath.Join(folder, "sitemap.xml"), readFile); err != nil {
		log.Fatal(err)
	}
	if strconv.Itoa(count) != os.Args[3] {
		log.Fatalf("read %d pages", count)
	}
}
