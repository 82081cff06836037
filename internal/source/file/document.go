package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"loghealth.dev/loghealth/internal/logline"
)

// maxEntryBytes bounds one entry of a JSON or CSV export, which must be read whole.
const maxEntryBytes = 4 << 20

const maxDocumentDepth = 32

var errEntryTooLong = fmt.Errorf("an entry of the export is longer than %d MiB", maxEntryBytes>>20)

// jsonDocument matches JSON that is not one entry to a line: an array, an
// object that wraps one, or indented objects.
var jsonDocument = regexp.MustCompile(`\A\s*(` +
	`\[\s*(\[\s*)?\{\s*"|\[\s*\n\s*"|\["[IWEF]\d{4} |` +
	`\{(\s*"\w+":\s*("[^"]*"|\[[^\]{]*\]),)*\s*"\w+":\s*\[\s*(\[\s*)?\{\s*"|` +
	`\{\s*\n\s*")`)

// entryLimiter fails once more than maxEntryBytes are read between two calls of next.
type entryLimiter struct {
	io.Reader
	read int
}

func (r *entryLimiter) Read(p []byte) (int, error) {
	if r.read > maxEntryBytes {
		return 0, errEntryTooLong
	}
	n, err := r.Reader.Read(p[:min(len(p), 64<<10)])
	r.read += n
	return n, err
}

func (r *entryLimiter) next() { r.read = 0 }

// readJSONDocument emits the elements of each array that is a top-level value
// or a member of one, and each top-level object for its other members.
//
// An export that is cut, or has a prompt after it, still gives its entries, and is counted as cut.
func readJSONDocument(r io.Reader, emit func(value string), counts *logline.Counts) error {
	d := documentReader{input: entryLimiter{Reader: r}, emit: emit}
	d.decoder = json.NewDecoder(&d.input)
	d.decoder.UseNumber()
	for {
		err := d.topLevel()
		ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		_, malformed := errors.AsType[*json.SyntaxError](err)
		switch {
		case ended && !d.inValue:
			return nil
		case ended, malformed && !d.inValue:
			counts.Truncated++
			return nil
		case err != nil:
			return fmt.Errorf("the JSON export is unreadable near byte %d: %w", d.decoder.InputOffset(), err)
		}
	}
}

type documentReader struct {
	input   entryLimiter
	decoder *json.Decoder
	emit    func(value string)
	depth   int
	inValue bool
}

func (d *documentReader) topLevel() error {
	d.input.next()
	token, err := d.decoder.Token()
	switch d.inValue = err == nil; {
	case err != nil:
		return err
	case token == json.Delim('['):
		_, err = d.elements()
		return err
	case token == json.Delim('{'):
		object, err := d.members()
		if err == nil {
			d.emit(string(object))
		}
		return err
	}
	return nil
}

// elements emits the objects and arrays in an array, and the strings in one at
// the top level. It returns the other values.
func (d *documentReader) elements() (json.RawMessage, error) {
	var scalars []json.RawMessage
	for d.decoder.More() {
		var element json.RawMessage
		if err := d.decoder.Decode(&element); err != nil {
			return nil, err
		}
		if element[0] == '{' || element[0] == '[' || element[0] == '"' && d.depth == 0 {
			d.emit(string(element))
			d.input.next()
		} else {
			scalars = append(scalars, element)
		}
	}
	if _, err := d.decoder.Token(); err != nil {
		return nil, err
	}
	return json.Marshal(scalars)
}

// members reads the rest of an object and returns it without what it emitted.
func (d *documentReader) members() (json.RawMessage, error) {
	object := map[string]json.RawMessage{}
	for d.decoder.More() {
		key, err := d.decoder.Token()
		if err != nil {
			return nil, err
		}
		if object[fmt.Sprint(key)], err = d.member(); err != nil {
			return nil, err
		}
	}
	if _, err := d.decoder.Token(); err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

func (d *documentReader) member() (json.RawMessage, error) {
	if d.depth++; d.depth > maxDocumentDepth {
		return nil, errors.New("it is nested too deeply")
	}
	defer func() { d.depth-- }()
	token, err := d.decoder.Token()
	switch {
	case err != nil:
		return nil, err
	case token == json.Delim('['):
		return d.elements()
	case token == json.Delim('{'):
		return d.members()
	}
	return json.Marshal(token)
}
