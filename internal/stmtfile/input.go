package stmtfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxRecordBytes leaves room for the escapes of a 64 MiB statement.
const maxRecordBytes = 128 << 20

func errTooLong(line int) error {
	return errorAt(line, "a statement or line is longer than %d MiB: look for an unclosed quote or bracket there", maxRecordBytes>>20)
}

// input is a buffer that, unlike bufio.Reader, can look ahead any distance.
type input struct {
	source     io.Reader
	buffer     []byte
	start, end int
	err        error
	// line is the number of the line that the next byte is on.
	line int
}

func newInput(source io.Reader) *input {
	return &input{source: source, buffer: make([]byte, 128<<10), line: 1}
}

func (in *input) unread() []byte { return in.buffer[in.start:in.end] }

// failure returns the error, other than the end of the file, that stopped reading.
func (in *input) failure() error {
	switch {
	case errors.Is(in.err, io.EOF):
		return nil
	case errors.Is(in.err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file is cut short: %w", in.err)
	default:
		return in.err
	}
}

// peek lends the next n bytes, or fewer at the end of the file.
func (in *input) peek(n int) []byte {
	for in.end-in.start < n && in.err == nil {
		if in.start+n > len(in.buffer) {
			kept := in.unread()
			if n > len(in.buffer)/2 {
				in.buffer = make([]byte, n+n/2)
			}
			in.start, in.end = 0, copy(in.buffer, kept)
		}
		var read int
		read, in.err = in.source.Read(in.buffer[in.end:])
		in.end += read
	}
	return in.buffer[in.start:min(in.end, in.start+n)]
}

// take consumes n bytes that were peeked at, and lends them until the next peek.
func (in *input) take(n int) []byte {
	taken := in.buffer[in.start : in.start+n : in.start+n]
	in.start += n
	in.line += countLines(taken)
	return taken
}

// putBack makes text, which holds no line break, the next bytes.
func (in *input) putBack(text []byte) {
	if len(text) > in.start {
		in.buffer = append(make([]byte, len(text), len(text)+len(in.buffer)), in.unread()...)
		in.start, in.end = len(text), len(in.buffer)
		in.buffer = in.buffer[:cap(in.buffer)]
	}
	in.start -= len(text)
	copy(in.buffer[in.start:], text)
}

// lineEnd returns the offset after the first line break at or after from, or
// that of the end of the file.
func (in *input) lineEnd(from int) (int, error) {
	for {
		text := in.unread()
		if n := bytes.IndexByte(text[from:], '\n'); n >= 0 {
			return from + n + 1, nil
		}
		if from = len(text); from > maxRecordBytes {
			return 0, errTooLong(in.line)
		}
		if len(in.peek(min(2*from, maxRecordBytes)+1)) == from {
			return from, nil
		}
	}
}

// readLine lends the next line with its line break. It is empty at the end of the file.
func (in *input) readLine() ([]byte, error) {
	end, err := in.lineEnd(0)
	return in.take(end), err
}

// skipLine passes a line of any length.
func (in *input) skipLine() {
	for len(in.peek(1)) > 0 {
		if n := bytes.IndexByte(in.unread(), '\n'); n >= 0 {
			in.take(n + 1)
			return
		}
		in.take(len(in.unread()))
	}
}

// Read implements io.Reader.
func (in *input) Read(p []byte) (int, error) {
	if len(in.peek(1)) == 0 {
		return 0, in.err
	}
	return len(in.take(copy(p, in.unread()))), nil
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

func trimLineBreak(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte{'\n'}), []byte{'\r'})
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }
