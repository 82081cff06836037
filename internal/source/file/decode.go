package file

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// The limits against gzip bombs. No real log compresses by this ratio, since its
// timestamps all differ. Output below the size is never refused, nor is plain input.
const (
	maxGzipRatio     = 200
	minGzipBombBytes = 256 << 20
)

// decode returns the UTF-8 text of a file, and a copy of the text's start.
func decode(r io.Reader) (text *bufio.Reader, head string, err error) {
	// A terminal gives EOF once, and would wait again at the next read.
	text = bufio.NewReaderSize(io.MultiReader(r), chunkBytes)
	// Each layer copies every byte, so only those that the file needs are added.
	for _, layer := range []func(io.Reader, string) (io.Reader, error){gunzipped, withoutBOM, withPlainSpace} {
		if head, err = peek(text); err != nil {
			return nil, "", err
		}
		if r, err = layer(text, head); err != nil {
			return nil, "", err
		}
		text = bufio.NewReaderSize(r, chunkBytes)
	}
	head, err = peek(text)
	return text, head, err
}

func peek(text *bufio.Reader) (string, error) {
	head, err := text.Peek(chunkBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(head), err
}

func gunzipped(r io.Reader, head string) (io.Reader, error) {
	if !strings.HasPrefix(head, "\x1f\x8b") {
		return r, nil
	}
	zipped := &countingReader{Reader: r}
	unzipped, err := gzip.NewReader(zipped)
	if err != nil {
		return nil, fmt.Errorf("its gzip data is damaged: %w", err)
	}
	return &gunzipReader{zipped, countingReader{Reader: unzipped}}, nil
}

// withoutBOM decodes by the byte order mark, if there is one.
func withoutBOM(r io.Reader, head string) (io.Reader, error) {
	if head == "" || head[0] < utf8.RuneSelf {
		return r, nil
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

// withPlainSpace undoes what a chat or a terminal does to pasted text: no-break
// spaces, and carriage returns for newlines.
func withPlainSpace(r io.Reader, head string) (io.Reader, error) {
	const noBreakSpace = '\u00a0'
	returnEndsLine := strings.Contains(head, "\r") && !strings.Contains(head, "\n")
	if !returnEndsLine && !strings.ContainsRune(head, noBreakSpace) {
		return r, nil
	}
	return transform.NewReader(r, runes.Map(func(char rune) rune {
		switch {
		case char == noBreakSpace:
			return ' '
		case char == '\r' && returnEndsLine:
			return '\n'
		}
		return char
	})), nil
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

type gunzipReader struct {
	zipped   *countingReader
	unzipped countingReader
}

func (r *gunzipReader) Read(p []byte) (int, error) {
	n, err := r.unzipped.Read(p)
	if r.unzipped.count > max(minGzipBombBytes, maxGzipRatio*r.zipped.count) {
		return n, ErrTooLarge
	}
	if err != nil && !errors.Is(err, io.EOF) {
		// Not wrapped: a cut archive must not pass for a JSON export that is cut.
		return n, errors.New("its gzip data is damaged or cut short: " + err.Error())
	}
	return n, err
}
