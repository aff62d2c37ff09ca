package sqltree

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/pgmoat/pgmoat/internal/sqltext"
	"github.com/pgmoat/pgmoat/policy"
)

// workerFlag is spelled as a flag so that a binary which does not know it fails
// at once, instead of running as itself.
const workerFlag = "--parser-worker"

// IsWorker reports whether this process was started as a parser's child.
func IsWorker() bool { return len(os.Args) == 2 && os.Args[1] == workerFlag }

// Request is one statement for a child.
type Request struct {
	SQL []byte
	// GrammarOnly asks for nothing but Parsed.
	GrammarOnly bool
}

// Reply is a child's answer to one statement. Both travel as gob.
type Reply struct {
	Parsed                             bool
	Tables, Written, Functions, Fields []policy.Name
	Schemas                            []string
	MissingWhere                       sqltext.CommandSet
	Aliases                            map[string]string
}

// These errors end up in events.
var (
	errCannotStart = errors.New("the parser's process could not be started")
	errDied        = errors.New("the parser's process died on this statement")
	errTooSlow     = errors.New("parsing took too long")
)

type child struct {
	process  *exec.Cmd
	pipes    [2]*os.File
	requests *gob.Encoder
	replies  *gob.Decoder
}

func startChild() (*child, error) {
	// This name still leads to the running binary after an upgrade replaces its file.
	self := "/proc/self/exe"
	if runtime.GOOS != "linux" {
		var err error
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	stdin, toChild, inErr := os.Pipe()
	fromChild, stdout, outErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	c := &child{pipes: [...]*os.File{toChild, fromChild}, requests: gob.NewEncoder(toChild), replies: gob.NewDecoder(fromChild)}
	// The parent's environment may hold secrets, and the child needs none of it.
	c.process = &exec.Cmd{Path: self, Args: []string{os.Args[0], workerFlag}, Env: []string{"GOMAXPROCS=2"}, Stdin: stdin, Stdout: stdout}
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = c.process.Start()
	}
	if err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

func (c *child) stop() {
	for _, pipe := range c.pipes {
		pipe.Close()
	}
	if c.process.Process != nil {
		_ = c.process.Process.Kill() // it may be dead already
		_ = c.process.Wait()
	}
}

func (c *child) ask(request Request, deadline time.Time) (*Reply, error) {
	if err := errors.Join(c.pipes[0].SetDeadline(deadline), c.pipes[1].SetDeadline(deadline)); err != nil {
		return nil, err
	}
	if err := c.requests.Encode(request); err != nil {
		return nil, err
	}
	reply := new(Reply)
	return reply, c.replies.Decode(reply)
}

// pool hands out its children first come, first served. A nil one is not yet started.
type pool struct {
	idle   chan *child
	closed chan struct{}
}

func newPool(size int) *pool {
	p := &pool{idle: make(chan *child, size), closed: make(chan struct{})}
	for range size {
		p.idle <- nil
	}
	return p
}

func (p *pool) close() {
	select {
	case <-p.closed:
		return
	default:
		close(p.closed)
	}
	for range cap(p.idle) {
		if c := <-p.idle; c != nil {
			c.stop()
		}
	}
}

func (p *pool) take(deadline time.Time) (*child, error) {
	wait := time.Until(deadline)
	if wait <= 0 {
		return nil, errTooSlow
	}
	select {
	case c := <-p.idle:
		return c, nil
	case <-p.closed:
		return nil, errCannotStart
	case <-time.After(wait):
		return nil, errTooSlow
	}
}

func (p *pool) ask(request Request, deadline time.Time) (*Reply, error) {
	c, err := p.take(deadline)
	if err != nil {
		return nil, err
	}
	defer func() { p.idle <- c }()
	for {
		fresh := c == nil
		if fresh {
			if c, err = startChild(); err != nil {
				return nil, errCannotStart
			}
		}
		reply, err := c.ask(request, deadline)
		if err == nil {
			return reply, nil
		}
		c.stop()
		c = nil
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, errTooSlow
		}
		// An older child may have been killed while it was idle.
		if fresh {
			return nil, errDied
		}
	}
}
