package eventlog

import (
	"bytes"
	"fmt"
	"io"
	"log/syslog"
	"os"
	"syscall"

	"golang.org/x/term"
)

// lineFormat appends an event, as one line.
type lineFormat func(line []byte, e numbered) []byte

// Sink is an open output and its format.
type Sink struct {
	out io.Writer
	// file is out, if that is a file, pipe or terminal.
	file   *os.File
	format lineFormat
	// oneAtATime is set where each write is a message.
	oneAtATime bool
	buffer     []byte
	// torn is set if the last write ended inside a line.
	torn bool
}

// Open opens the output. A file is created for its owner alone, and appended to.
func Open(options Options) (*Sink, error) {
	var out io.Writer
	var file *os.File
	var err error
	switch options.Output {
	case "stdout":
		out = struct{ io.Writer }{options.Stdout}
		if file, _ = options.Stdout.(*os.File); file != nil && options.Format == "auto" && term.IsTerminal(int(file.Fd())) {
			options.Format = "text"
		}
	case "syslog":
		if out, err = syslog.New(syslog.LOG_AUTHPRIV|syslog.LOG_NOTICE, "pgmoat"); err != nil {
			return nil, fmt.Errorf("events.output is syslog: %w: start a syslog daemon, or name a file", err)
		}
	default:
		// O_NONBLOCK makes a named pipe with no reader an error, not a hang.
		if file, err = os.OpenFile(options.Output, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600); err != nil {
			return nil, fmt.Errorf("events.output: %w: name a file in a folder that pgmoat may write to", err)
		}
		out = file
	}
	sink := &Sink{out: out, file: file, oneAtATime: options.Output == "syslog"}
	hostname, _ := os.Hostname()
	self := observer{version: options.Version, hostname: hostname}
	switch options.Format {
	case "text":
		sink.format = appendText
	case "ocsf":
		sink.format = jsonFormat(self.ocsf)
	default:
		sink.format = jsonFormat(self.ecs)
	}
	if sink.oneAtATime {
		sink.format = fitting(sink.format, maxSyslogMessage)
	}
	return sink, nil
}

// maxSyslogMessage leaves room for the header within rsyslog's default of 8096
// bytes. The daemon cuts a longer message, which is then no longer JSON.
const maxSyslogMessage = 7900

// fitting shortens the texts of an event until its line has at most limit bytes,
// so that a client cannot pad its statement to make the event unreadable.
func fitting(format lineFormat, limit int) lineFormat {
	return func(dst []byte, e numbered) []byte {
		line := format(dst, e)
		for room := limit / 4; len(line)-len(dst) > limit && room > 0; room /= 2 {
			line = format(dst, numbered{e.shortened(room), e.sequence})
		}
		return line
	}
}

// Close closes the output.
func (s *Sink) Close() {
	if closer, ok := s.out.(io.Closer); ok {
		_ = closer.Close()
	}
}

// write writes some of the events, and returns how many went whole.
func (s *Sink) write(events []numbered) (int, error) {
	s.buffer = s.buffer[:0]
	if s.torn {
		s.buffer = append(s.buffer, '\n')
	}
	start := len(s.buffer)
	for _, e := range events {
		if s.buffer = s.format(s.buffer, e); s.oneAtATime || len(s.buffer) >= batchBytes {
			break
		}
	}
	s.lock(syscall.F_WRLCK)
	defer s.lock(syscall.F_UNLCK)
	n, err := s.out.Write(s.buffer)
	n = min(n, len(s.buffer))
	if whole := bytes.LastIndexByte(s.buffer[:n], '\n') + 1; whole < n && s.takeBack(n-whole) {
		n = whole
	}
	if n > 0 {
		s.torn = s.buffer[n-1] != '\n'
	}
	return bytes.Count(s.buffer[start:max(n, start)], []byte{'\n'}), err
}

// lock makes the processes that overlap in an upgrade take turns: a pipe would
// mix their long writes, and takeBack must find its own bytes at the end.
func (s *Sink) lock(kind int16) {
	if raw, err := s.file.SyscallConn(); err == nil {
		// Without locks, as on some network file systems, events are still written.
		_ = raw.Control(func(fd uintptr) { _ = syscall.FcntlFlock(fd, syscall.F_SETLKW, &syscall.Flock_t{Type: kind}) })
	}
}

// takeBack removes the part of a line that a full disk took. Only a regular file can.
func (s *Sink) takeBack(size int) bool {
	end, err := s.file.Seek(-int64(size), io.SeekCurrent)
	if err != nil {
		return false
	}
	return s.file.Truncate(end) == nil
}
