package proxy

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

// copier is a consumer that passes on whole units of three bytes.
type copier struct {
	to     *link
	before func()
	end    chan error
}

func (c copier) consume(data []byte) (int, error) {
	if len(data) > 0 && c.before != nil {
		c.before()
	}
	whole := len(data) - len(data)%3
	c.to.socket.cork()
	return whole, c.to.write(data[:whole])
}

func (c copier) flush() error    { return c.to.socket.uncork() }
func (c copier) panicked(any)    { _ = errors.Join(c.to.write([]byte("bug")), c.flush()) }
func (c copier) ended(err error) { c.end <- err }

// socketPair has small buffers, so that writes are often cut short.
func socketPair(tb testing.TB) (ours *link, theirs net.Conn) {
	tb.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		tb.Fatal(err)
	}
	var conns [2]net.Conn
	for i, fd := range pair {
		file := os.NewFile(uintptr(fd), "pair")
		tuned := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 4096<<(6*i))
		conns[i], err = net.FileConn(file)
		if err = errors.Join(tuned, err, file.Close()); err != nil {
			tb.Fatal(err)
		}
	}
	if ours, err = newLink(conns[0]); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { conns[1].Close() })
	return ours, conns[1]
}

// startCopy relays from in to out until in is closed, and then closes out's peer.
func startCopy(t *testing.T, w *watcher, before func()) (in, out net.Conn) {
	t.Helper()
	from, in := socketPair(t)
	to, out := socketPair(t)
	if err := w.watch(from, to); err != nil {
		t.Fatal(err)
	}
	end := make(chan error, 1)
	from.startPump(copier{to, before, end})
	go func() {
		if err := <-end; !errors.Is(err, io.EOF) && !errors.Is(err, errStopped) {
			t.Errorf("the pump ended with %v", err)
		}
		from.close()
		to.close()
	}()
	return in, out
}

// Pieces of every size, slow readers and a close on the heels of the last bytes.
func TestPumpsDeliverEveryByteInOrder(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var w watcher
	var peers sync.WaitGroup
	for seed := range uint8(100) {
		source := rand.NewChaCha8([32]byte{seed})
		random := rand.New(source)
		sent := make([]byte, 3*random.IntN(200000))
		_, _ = source.Read(sent)
		in, out := startCopy(t, &w, nil)
		peers.Go(func() {
			defer in.Close()
			for rest := sent; len(rest) > 0; {
				n, err := in.Write(rest[:min(1+random.IntN(1<<random.IntN(19)), len(rest))])
				if rest = rest[n:]; err != nil {
					t.Error(err)
					return
				}
			}
		})
		peers.Go(func() {
			if got, err := io.ReadAll(out); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("seed %d: %d bytes of %d came, or other ones: %v", seed, len(got), len(sent), err)
			}
		})
	}
	peers.Wait()
}

func TestAConsumerThatBlocksUnannouncedStopsNoOther(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var w watcher
	var blocked sync.WaitGroup
	release := make(chan struct{})
	// More than there are loops: each waits until all the others have been reached.
	outs := make([]net.Conn, 40)
	blocked.Add(len(outs))
	for i := range outs {
		in, out := startCopy(t, &w, func() { blocked.Done(); <-release })
		if _, err := in.Write([]byte("abc")); errors.Join(err, in.Close()) != nil {
			t.Fatal(err)
		}
		outs[i] = out
	}
	blocked.Wait()
	close(release)
	for _, out := range outs {
		if got, err := io.ReadAll(out); err != nil || string(got) != "abc" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestAPanicEndsOnlyItsOwnPump(t *testing.T) {
	var w watcher
	healthyIn, healthyOut := startCopy(t, &w, nil)
	faultyIn, faultyOut := startCopy(t, &w, func() { panic("a bug") })
	for _, c := range []struct {
		in, out net.Conn
		want    string
	}{{faultyIn, faultyOut, "bug"}, {healthyIn, healthyOut, "abc"}} {
		_, err := c.in.Write([]byte("abc"))
		c.in.Close()
		if got, readErr := io.ReadAll(c.out); errors.Join(err, readErr) != nil || string(got) != c.want {
			t.Errorf("got %q, want %q: %v, %v", got, c.want, err, readErr)
		}
	}
}
