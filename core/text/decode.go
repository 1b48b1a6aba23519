// Package text reads text as people save it and writes it for them to read.
package text

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEncoding is returned for bytes that are neither UTF-8 nor UTF-16 with a
// byte order mark. Guessing a code page would silently change the text.
var ErrEncoding = errors.New("this is not UTF-8 text; save the file as UTF-8")

// ErrTooLarge is returned for text that is over its limit.
var ErrTooLarge = errors.New("it is larger than the limit")

// Decode returns the text in data, without a byte order mark and with \n for
// every line ending.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", ErrEncoding
	}
	s := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	number := 0
	for line := range strings.Lines(s) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d: %w", number, ErrEncoding)
		}
	}
	return s, nil
}

// Read decodes all of r, and refuses it at once when it is over limit bytes.
func Read(r io.Reader, limit int64) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("%w of %s", ErrTooLarge, humanize.IBytes(uint64(limit)))
	}
	return Decode(data)
}

// ReadFile is Read for a file.
func ReadFile(path string, limit int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return Read(f, limit)
}

// ReadOrdinary is ReadFile that refuses a folder, a device or a pipe, whose
// opening could wait for ever. Windows calls OneDrive's files irregular, so those pass.
func ReadOrdinary(path string, limit int64) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Type()&^fs.ModeIrregular != 0 {
		return "", errors.New("this is not an ordinary file; name a text file")
	}
	return ReadFile(path, limit)
}
