package proxy

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	acceptPause = 25 * time.Millisecond
	// maxArriving bounds the sockets that have not logged in. They do not count
	// as connections, so that cancel requests get in when those are full.
	maxArriving = 4096
)

// Server accepts clients and relays them to the upstream.
type Server struct {
	inspector Inspector
	log       *zap.Logger
	config    atomic.Pointer[Config]

	nextID   atomic.Uint64
	buffered atomic.Int64
	draining atomic.Bool
	running  sync.WaitGroup
	logins   loginGate
	watcher  watcher

	mu        sync.Mutex
	listeners []net.Listener
	arriving  list.List // of *conn, oldest first
	relaying  map[*conn]struct{}
	byKey     map[string]*conn
	admitted  int
	byAddress map[netip.Addr]int
}

// NewServer returns a server that writes its diagnostics to log.
func NewServer(config *Config, inspector Inspector, log *zap.Logger) *Server {
	s := &Server{
		inspector: inspector, log: log,
		relaying: map[*conn]struct{}{}, byKey: map[string]*conn{}, byAddress: map[netip.Addr]int{},
	}
	s.config.Store(config)
	return s
}

// Configure replaces the configuration for connections yet to arrive.
func (s *Server) Configure(config *Config) { s.config.Store(config) }

// Serve accepts clients until [Server.Shutdown], and returns when the last has gone.
func (s *Server) Serve(listener net.Listener) {
	s.mu.Lock()
	s.listeners = append(s.listeners, listener)
	s.mu.Unlock()
	if s.draining.Load() {
		_ = listener.Close()
	}
	defer s.running.Wait()

	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Error("cannot accept a client: if files have run out, raise the limit on open files", zap.Error(err))
			s.dropOldestArrival(0)
			time.Sleep(acceptPause)
			continue
		}
		if err := s.start(socket); err != nil {
			s.log.Error("cannot serve a client", zap.Error(err))
			_ = socket.Close()
		}
	}
}

func (s *Server) start(socket net.Conn) error {
	client, err := newLink(socket)
	if err != nil {
		return err
	}
	c := newConn(s, client)
	s.dropOldestArrival(maxArriving)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Load() {
		return socket.Close()
	}
	c.arrival = s.arriving.PushBack(c)
	s.running.Go(c.serve)
	return nil
}

// dropOldestArrival makes room if more than limit sockets are logging in.
func (s *Server) dropOldestArrival(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arriving.Len() > limit {
		oldest, _ := s.arriving.Remove(s.arriving.Front()).(*conn)
		oldest.abort(refusef(codeTooManyConnections, "too many clients are logging in, and this one took longest"))
	}
}

// Shutdown stops accepting, and closes each connection once it is idle outside
// a transaction. When ctx ends it closes the rest. It returns how many those were.
func (s *Server) Shutdown(ctx context.Context) (forced int) {
	s.mu.Lock()
	s.draining.Store(true)
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	for e := s.arriving.Front(); e != nil; e = e.Next() {
		c, _ := e.Value.(*conn)
		c.abort(refusef(CodeCannotConnect, "the firewall is shutting down").withCause(errServed))
	}
	for c := range s.relaying {
		c.client.wake()
	}
	s.mu.Unlock()

	gone := make(chan struct{})
	go func() {
		defer close(gone)
		s.running.Wait()
	}()
	select {
	case <-gone:
	case <-ctx.Done():
	}
	s.mu.Lock()
	forced = len(s.relaying)
	for c := range s.relaying {
		c.abort(shuttingDown())
	}
	s.mu.Unlock()
	<-gone
	return forced
}

func shuttingDown() *Refusal {
	return refusef(codeShutdown, "terminating connection because the firewall is shutting down")
}

// Stats are a server's gauges.
type Stats struct {
	Connections, LoggingIn int
	BufferedBytes          int64
}

// Stats reads the gauges.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{Connections: len(s.relaying), LoggingIn: s.arriving.Len(), BufferedBytes: s.buffered.Load()}
}

// admit counts a connection against the limits.
func (s *Server) admit(c *conn) *Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	limits, address := c.config.Limits, c.info.Address.Addr()
	if s.admitted >= limits.Connections {
		return refusef(codeTooManyConnections, "too many connections: the limit is %d", limits.Connections).
			withHint("Close idle connections, or raise limits.connections.")
	}
	if s.byAddress[address] >= limits.ConnectionsPerAddress {
		return refusef(codeTooManyConnections, "too many connections from %s: the limit is %d", address, limits.ConnectionsPerAddress).
			withHint("Close idle connections, or raise limits.connections_per_address.")
	}
	s.admitted++
	s.byAddress[address]++
	c.admitted = true
	return nil
}

// promote moves a connection that has logged in to those being relayed.
func (s *Server) promote(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arriving.Remove(c.arrival)
	s.relaying[c] = struct{}{}
	s.byKey[string(c.cancelKey)] = c
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arriving.Remove(c.arrival)
	delete(s.relaying, c)
	if s.byKey[string(c.cancelKey)] == c {
		delete(s.byKey, string(c.cancelKey))
	}
	if address := c.info.Address.Addr(); c.admitted {
		s.admitted--
		if s.byAddress[address]--; s.byAddress[address] == 0 {
			delete(s.byAddress, address)
		}
	}
}

// CheckUpstream connects to the server without logging in, and returns what an
// operator should know before clients arrive, or nil.
func (c *Config) CheckUpstream(ctx context.Context) error {
	server, err := c.Upstream.dial(ctx)
	if err != nil {
		return err
	}
	defer server.close()
	if _, secure := server.tlsState(); !secure && c.Upstream.tls != nil {
		return fmt.Errorf("upstream %s has no TLS, so with sslmode=%s that leg is plaintext", c.Upstream.Address, c.Upstream.SSLMode)
	}
	if c.Login == LoginRelay && c.breaksChannelBinding(server) {
		return fmt.Errorf("pgmoat's certificate is not the server's, so SCRAM channel binding cannot work: %s", channelBindingHint)
	}
	return nil
}
