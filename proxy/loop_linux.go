//go:build !portable

package proxy

import (
	"errors"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// batchSize bounds the links that are served together, and so the buffers that they hold.
	batchSize = 64
	// maxStreams is how many links with more than a buffer of input stay in a
	// loop, a buffer each batch. Further ones get a goroutine.
	maxStreams = 2
	// patience is how long a leader may be seen in one step before it is relieved.
	// It is the net under stepAside, for a delay that nothing foresaw.
	patience = 20 * time.Millisecond
	// yieldInterval is below the 10 ms after which the runtime preempts a
	// goroutine, and its monitor thread starts polling.
	yieldInterval = 8 * time.Millisecond
)

// watcher shares connections out among event loops. One goroutine that serves
// many sockets in a row costs a quarter less than one for each.
type watcher struct {
	mu sync.Mutex
	// A loop lasts as long as it has links.
	loops []*loop
}

// watch has both links served whenever they may have something to read.
func (w *watcher) watch(client, server *link) error {
	client.socket.other, server.socket.other = server.socket, client.socket
	w.mu.Lock()
	defer w.mu.Unlock()
	// One processor is left for logins, and for the links that step aside.
	if len(w.loops) < max(runtime.GOMAXPROCS(0)-1, 1) {
		fresh, err := startLoop(w)
		if err != nil {
			return err
		}
		w.loops = append(w.loops, fresh)
	}
	lightest := slices.MinFunc(w.loops, func(a, b *loop) int { return len(a.links) - len(b.links) })
	defer lightest.endIfEmpty()
	if err := lightest.add(client); err != nil {
		return err
	}
	return lightest.add(server)
}

// loop serves its links from one goroutine, the leader. A leader that must wait
// for one link stays with it, and a new goroutine leads the rest. So the code
// that serves a link may block like any other.
type loop struct {
	// turn counts steps in its high half. Its low half is the id of the link that
	// the leader is serving, or 0. Whoever clears that id leads.
	turn atomic.Uint64
	// timed is set while the timer that checks on the leader runs.
	timed atomic.Bool
	// These belong to the leader. queue is a ring of the links that it has
	// claimed for this batch, and streams are claimed for the next.
	next, end uint8
	queue     [math.MaxUint8 + 1]*link
	streams   []*link
	events    [batchSize]unix.EpollEvent
	sends     sendBatch
	yieldedAt time.Duration

	epoll int
	// bell is rung to end the loop. Its events have the id 0.
	bell  int
	owner *watcher

	// mu is taken after the owner's, and links is changed only under both.
	mu     sync.Mutex
	links  map[uint32]*link
	lastID uint32
}

func startLoop(owner *watcher) (*loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("eventfd", err), unix.Close(epoll))
	}
	if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, bell, &unix.EpollEvent{Events: unix.EPOLLIN}); err != nil {
		return nil, errors.Join(os.NewSyscallError("epoll_ctl", err), unix.Close(epoll), unix.Close(bell))
	}
	p := &loop{epoll: epoll, bell: bell, owner: owner, links: map[uint32]*link{}}
	go p.lead()
	return p, nil
}

// add is called with the owner's mutex held.
func (p *loop) add(l *link) error {
	s := l.socket
	if err := s.takeDescriptor(); err != nil {
		return err
	}
	s.loop = p
	p.mu.Lock()
	defer p.mu.Unlock()
	// Unlike a descriptor, an id is not reused soon, so a late event reaches no other link.
	for s.id == 0 || p.links[s.id] != nil {
		p.lastID++
		s.id = p.lastID
	}
	p.links[s.id] = l
	return s.register(unix.EPOLL_CTL_ADD)
}

func (p *loop) remove(s *socket) {
	p.owner.mu.Lock()
	defer p.owner.mu.Unlock()
	// Closing is not enough while a child that is being started shares the descriptor.
	_ = s.register(unix.EPOLL_CTL_DEL)
	p.mu.Lock()
	delete(p.links, s.id)
	p.mu.Unlock()
	p.endIfEmpty()
}

// endIfEmpty is called with the owner's mutex held.
func (p *loop) endIfEmpty() {
	if len(p.links) == 0 {
		p.owner.loops = slices.DeleteFunc(p.owner.loops, func(other *loop) bool { return other == p })
		_, _ = unix.Write(p.bell, []byte{7: 1}) // cannot fail on a new counter
	}
}

// lead serves links, a step each in turn, until the loop ends or is taken over.
func (p *loop) lead() {
	for p.next != p.end || p.await() {
		l := p.queue[p.next]
		p.queue[p.next] = nil
		if p.next++; l.step == stepFlush && p.sends.size > 0 {
			p.sends.send()
		}
		turn := p.turn.Load() + 1<<32 + uint64(l.socket.id)
		p.turn.Store(turn)
		if !p.timed.Load() && p.timed.CompareAndSwap(false, true) {
			p.checkLater(turn)
		}
		more := l.advance()
		if !p.endTurn(turn) {
			if more {
				l.serve()
			}
			return
		}
		if more {
			p.keep(l)
		}
	}
	_, _ = unix.Close(p.epoll), unix.Close(p.bell)
	p.sends.close()
}

// keep sees that a link's next step is taken.
func (p *loop) keep(l *link) {
	switch {
	case l.step == stepFlush:
		p.sends.add(l.socket.other)
		p.enqueue(l)
	case l.step != stepRead:
		p.enqueue(l)
	case len(p.streams) < maxStreams:
		p.streams = append(p.streams, l)
	default:
		go l.serve()
	}
}

func (p *loop) enqueue(l *link) {
	p.queue[p.end] = l
	p.end++
}

// await returns once a link is in the queue, or false if the loop is to end.
func (p *loop) await() bool {
	if at := now(); at-p.yieldedAt > yieldInterval {
		p.yieldedAt = at
		runtime.Gosched()
	}
	timeout := -1
	p.next, p.end = 0, 0
	for _, l := range p.streams {
		p.enqueue(l)
		timeout = 0
	}
	p.streams = slices.Delete(p.streams, 0, len(p.streams))
	for {
		// With a valid descriptor, the only error is a signal.
		n, _ := unix.EpollWait(p.epoll, p.events[p.end:], timeout)
		if open := p.hear(p.events[p.end:][:max(n, 0)]); !open || p.end > 0 {
			return open
		}
	}
}

func (p *loop) hear(events []unix.EpollEvent) bool {
	const broken = unix.EPOLLHUP | unix.EPOLLERR
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range events {
		if event.Fd == 0 {
			return false
		}
		l := p.links[uint32(event.Fd)]
		if l == nil {
			continue
		}
		if event.Events&(unix.EPOLLRDHUP|broken) != 0 {
			l.socket.peerGone.Store(true)
		}
		if event.Events&(unix.EPOLLOUT|broken) != 0 {
			l.socket.wakeWriter()
		}
		if event.Events != unix.EPOLLOUT && l.claim() {
			p.enqueue(l)
		}
	}
	return true
}

// endTurn reports whether the caller now leads.
func (p *loop) endTurn(turn uint64) bool {
	return p.turn.CompareAndSwap(turn, turn&^math.MaxUint32)
}

// relieve gives the loop a new leader, if the old one is still in that turn.
func (p *loop) relieve(turn uint64) {
	if uint32(turn) != 0 && p.endTurn(turn) {
		go p.lead()
	}
}

// checkLater relieves a leader that is still in the turn that was seen, and goes
// on checking until the loop is idle.
func (p *loop) checkLater(seen uint64) {
	time.AfterFunc(patience, func() {
		p.relieve(seen)
		p.timed.Store(false)
		if turn := p.turn.Load(); turn != seen && p.timed.CompareAndSwap(false, true) {
			p.checkLater(turn)
		}
	})
}
