// CSV to gzipped sitemaps with PlanitarInc/go-sitemap. Arguments: SOURCE BASE_URL OUT.
package main

import (
	"bufio"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	sitemap "github.com/PlanitarInc/go-sitemap"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type input struct {
	rows    *csv.Reader
	baseURL string
}

func (in *input) Next() *sitemap.UrlEntry {
	row, err := in.rows.Read()
	if err == io.EOF {
		return nil
	}
	must(err)
	entry := sitemap.UrlEntry{Loc: row[0]}
	if len(row[1]) == len(time.DateOnly) {
		entry.LastMod, err = time.Parse(time.DateOnly, row[1])
	} else if row[1] != "" {
		entry.LastMod, err = time.Parse(time.RFC3339, row[1])
	}
	must(err)
	return &entry
}

func (in *input) GetUrlsetUrl(number int) string {
	return fmt.Sprintf("%ssitemap-%d.xml.gz", in.baseURL, number)
}

type output struct {
	folder string
	files  int
	finish func()
}

func (out *output) open(name string, compressed bool) io.Writer {
	out.finish()
	file, err := os.Create(filepath.Join(out.folder, name))
	must(err)
	var sink io.WriteCloser = file
	if compressed {
		sink = gzip.NewWriter(file)
	}
	buffer := bufio.NewWriterSize(sink, 1<<16)
	out.finish = func() {
		must(buffer.Flush())
		must(sink.Close())
		file.Close()
	}
	return buffer
}

func (out *output) Index() io.Writer {
	return out.open("sitemap.xml", false)
}

func (out *output) Urlset() io.Writer {
	out.files++
	return out.open(fmt.Sprintf("sitemap-%d.xml.gz", out.files-1), true)
}

func main() {
	source, err := os.Open(os.Args[1])
	must(err)
	rows := csv.NewReader(bufio.NewReaderSize(source, 1<<20))
	rows.ReuseRecord = true
	_, err = rows.Read()
	must(err)
	must(os.MkdirAll(os.Args[3], 0o755))
	out := &output{folder: os.Args[3], finish: func() {}}
	must(sitemap.WriteAll(out, &input{rows, os.Args[2]}))
	out.finish()
}
