package wiretest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// loadPolicy puts the honest load through a throttle, so that a leaked slot shows.
const loadPolicy = withAdmin + "rules: [{name: writes, when: {statement: [insert]}, action: throttle, concurrency: 2, max_wait: 1m}]\n"

// load is honest clients and an attacker, who must all be served as they deserve.
type load struct {
	t      *testing.T
	rounds atomic.Int64
	stop   context.CancelFunc
	done   sync.WaitGroup
}

func (s *stack) startLoad() *load {
	s.t.Helper()
	ctx, stop := context.WithCancel(s.t.Context())
	l := &load{t: s.t, stop: stop}
	for range 4 {
		conn := must(pgx.Connect(ctx, s.url()))
		l.done.Go(func() {
			lasting := context.WithoutCancel(ctx)
			defer conn.Close(lasting)
			for ctx.Err() == nil {
				_, honest := conn.Exec(lasting, "INSERT INTO notes VALUES ($1)", 1)
				_, hostile := conn.Exec(lasting, attack)
				if refusal, ok := errors.AsType[*pgconn.PgError](hostile); honest != nil || !ok || refusal.Code != "42501" {
					s.t.Errorf("under load: the insert gave %v and the attack %v", honest, hostile)
					return
				}
				l.rounds.Add(1)
			}
		})
	}
	s.t.Cleanup(l.end)
	return l
}

// serve waits until the load has gone on for some more rounds.
func (l *load) serve(rounds int64) {
	l.t.Helper()
	goal := l.rounds.Load() + rounds
	daemontest.Eventually(l.t, "honest clients are served", func() bool { return l.rounds.Load() >= goal || l.t.Failed() })
}

func (l *load) end() {
	l.stop()
	l.done.Wait()
}

func openFiles() int { return len(must(os.ReadDir("/dev/fd"))) }

// leakCheck returns a check that the firewall is back to what it holds now.
func (s *stack) leakCheck() func() {
	s.t.Helper()
	mustExec(s.t, s.connect(), "INSERT INTO notes VALUES (0)") // starts what starts once
	goroutines, files, connections := goleak.IgnoreCurrent(), openFiles(), s.metric("pgmoat_connections")
	return func() {
		s.t.Helper()
		daemontest.Eventually(s.t, "the clients have gone", func() bool {
			return s.metric("pgmoat_connections") <= connections && s.metric("pgmoat_logins") == 0 && openFiles() <= files
		})
		want(s.t, "slots in use", s.metric(`pgmoat_throttle_running{rule="writes"}`), 0)
		want(s.t, "bytes buffered", s.metric("pgmoat_buffered_bytes"), 0)
		// The bystander keeps an event loop open, whose leader may have changed.
		goleak.VerifyNone(s.t, goroutines, goleak.IgnoreAnyFunction("github.com/pgmoat/pgmoat/internal/testkit/pgtest.StartProcess.func1"),
			goleak.IgnoreAnyFunction("github.com/pgmoat/pgmoat/proxy.(*loop).await"))
	}
}

func TestReloadsUnderLoadDropNothing(t *testing.T) {
	s := newStack(t, loadPolicy)
	defer s.leakCheck()()
	l := s.startLoad()
	for i := range 100 {
		if i%10 == 0 {
			s.WritePolicy("mode: monitor\nbroken")
			want(t, "a bad file is refused", s.Reload() != nil, true)
		}
		s.reload(fmt.Sprintf("%s# %d", loadPolicy, i))
		l.serve(1)
	}
	l.end()
	want(t, "rows", s.direct("SELECT sum(n) FROM notes"), fmt.Sprint(l.rounds.Load()))
}

func TestAServerRestartIsReportedAndOutlived(t *testing.T) {
	server := pgtesting.Start(t, pgtest.Options{})
	s := newStackOn(t, server, server.Addr, loadPolicy)
	defer s.leakCheck()()
	idle, busy := s.raw(), s.raw().send(query("INSERT INTO notes SELECT 1 FROM pg_sleep(600)"))
	defer idle.conn.Close()
	defer busy.conn.Close()
	s.awaitRunning("pg_sleep", 1)

	server.Halt()
	idle.expect("FATAL:57P01 closed")
	busy.expect("FATAL:57P01 closed")
	_, err := pgconn.Connect(t.Context(), s.url())
	wantError(t, err, "57P03", "pgmoat: cannot reach the database server")
	wantText(t, s.AwaitEvent("event.action", "connection-failed").Get("event.reason"), server.Addr)

	want(t, "resume", server.Resume(t.Context()), nil)
	l := s.startLoad()
	l.serve(20)
	l.end()
}

// startRelay stands for a network whose links the test can cut.
func startRelay(t *testing.T, listen, server string) (addr string, links chan *net.TCPConn) {
	t.Helper()
	relay, links := must(net.Listen("tcp", listen)), make(chan *net.TCPConn, 64)
	t.Cleanup(func() { relay.Close() })
	go func() {
		for near, err := relay.Accept(); err == nil; near, err = relay.Accept() {
			far := must(net.Dial("tcp", server))
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			link, _ := near.(*net.TCPConn)
			links <- link
		}
	}()
	return relay.Addr().String(), links
}

func TestALostServerGivesAClearErrorToThatClientAlone(t *testing.T) {
	server := pgtesting.Shared(t)
	relay, links := startRelay(t, "127.0.0.1:0", server.Addr)
	s := newStackOn(t, server, relay, "")
	<-links // the check at start
	victim, bystander := s.raw(), s.connect()
	(<-links).Close()
	victim.expect("FATAL:08006 closed")
	mustExec(t, bystander, "SELECT 1")
}

func TestAFullDiskLosesNoClientAndCountsItsEvents(t *testing.T) {
	s := newStack(t, loadPolicy+"events: {output: /dev/full}")
	defer s.leakCheck()()
	l := s.startLoad()
	l.serve(200)
	l.end()
	lost := float64(2*l.rounds.Load() + 2) // with the start and the first insert, and on a slow machine there are more
	daemontest.Eventually(t, "every event is counted", func() bool { return s.metric("pgmoat_events_dropped_total") >= lost })
	s.reload(loadPolicy)
	want(t, "blocks in the summary", s.AwaitEvent("event.action", "events-dropped").Get("pgmoat.dropped.query-blocked"), fmt.Sprint(l.rounds.Load()))
}

type stalledWriter struct {
	io.Writer
	resume chan struct{}
}

func (w stalledWriter) Write(p []byte) (int, error) {
	<-w.resume
	return w.Writer.Write(p)
}

func TestAStalledLogReaderStallsNoClient(t *testing.T) {
	resume := make(chan struct{})
	s := newStack(t, loadPolicy, func(o *daemon.Options) { o.Stdout = stalledWriter{o.Stdout, resume} })
	defer s.leakCheck()()
	l := s.startLoad()
	l.serve(3000)
	l.end()
	close(resume)
	summary := s.AwaitEvent("event.action", "events-dropped")
	var dropped int64
	_, _ = fmt.Sscan(summary.Get("pgmoat.dropped.query-blocked"), &dropped)
	want(t, "blocks written or counted", int64(len(s.Events("event.action", "query-blocked")))+dropped, l.rounds.Load())
}

func TestClientsThatNeverReadHarmNoOne(t *testing.T) {
	s := newStack(t, loadPolicy)
	defer s.leakCheck()()
	for range 10 {
		defer s.raw().send(query("SELECT repeat('x', 1000), generate_series(1, 100000000)")).conn.Close()
	}
	s.awaitRunning("repeat", 10)
	l := s.startLoad()
	l.serve(100)
	l.end()
}

func TestHalfOpenLoginsDoNotShutOutHonestClients(t *testing.T) {
	s := newStack(t, loadPolicy)
	defer s.leakCheck()()
	login := startupPacket("user\x00" + s.server.User + "\x00\x00")
	for i := range 1000 {
		// Some say nothing, some half a packet, and some leave the challenge unanswered.
		defer dialSocket(t, s.Addr()).send(login[:[]int{0, 6, len(login)}[i%3]]).conn.Close()
	}
	l := s.startLoad()
	l.serve(50)
	l.end()
	want(t, "the server ran out of connections", strings.Contains(s.server.LogText(), "too many clients"), false)
}
