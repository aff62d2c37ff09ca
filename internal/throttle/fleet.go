package throttle

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// pollInterval is how often a waiting statement asks for a slot.
	pollInterval = 25 * time.Millisecond
	// checkInterval is how often the connection is tested, or made again.
	checkInterval = 2 * time.Second
	lockTimeout   = 3 * time.Second
	// turnstile is the slot number of the lock that the next in line holds.
	turnstile = -1
)

// Fleet shares concurrency caps between instances, as advisory locks on one
// session each. While that session is lost, the caps are local.
type Fleet struct {
	config *pgx.ConnConfig
	// changed hears nil when the session is back, and the cause when it is lost.
	changed func(error)
	// released wakes Run, which does the unlocking so that no client waits for it.
	released chan struct{}

	// session is held to use conn, lost, held and turns.
	session sync.Mutex
	conn    *pgx.Conn
	lost    bool
	held    map[fleetSlot]bool
	// turns holds the keys for which one of our statements is at the turnstile.
	turns map[int32]chan struct{}

	mu       sync.Mutex
	toUnlock []fleetSlot
}

// fleetSlot is the two keys of an advisory lock.
type fleetSlot struct{ key, number int32 }

// ParseFleetURL reads the setting fleet.url.
func ParseFleetURL(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx's message quotes the URL.
		return nil, errors.New("fleet.url must be a connection URL, such as postgres://pgmoat@db.example/pgmoat_locks")
	}
	config.RuntimeParams["application_name"] = "pgmoat fleet"
	// If this machine vanishes, the server frees its slots within half a minute.
	config.RuntimeParams["tcp_keepalives_idle"] = "10"
	config.RuntimeParams["tcp_keepalives_interval"] = "5"
	config.RuntimeParams["tcp_keepalives_count"] = "3"
	return config, nil
}

// NewFleet does not connect: [Fleet.Run] does.
func NewFleet(config *pgx.ConnConfig, changed func(error)) *Fleet {
	return &Fleet{
		config: config, changed: changed, released: make(chan struct{}, 1),
		held: map[fleetSlot]bool{}, turns: map[int32]chan struct{}{},
	}
}

// Run keeps the session until ctx ends, which frees every slot.
func (f *Fleet) Run(ctx context.Context) {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			f.Connect(ctx)
		case <-f.released:
			f.session.Lock()
			f.unlockReleased()
			f.session.Unlock()
		case <-ctx.Done():
		}
	}
	f.session.Lock()
	defer f.session.Unlock()
	if f.conn != nil {
		_ = f.conn.Close(context.WithoutCancel(ctx))
		f.conn = nil
	}
}

// Connect tests the session, or makes it and takes again the slots in use.
// It must not overlap itself or Run, which calls it.
func (f *Fleet) Connect(ctx context.Context) {
	f.session.Lock()
	alive := f.ask("SELECT true")
	f.session.Unlock()
	if alive {
		return
	}
	attempt, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(attempt, f.config)
	f.session.Lock()
	defer f.session.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			f.lose(err)
		}
		return
	}
	f.unlockReleased()
	f.conn = conn
	for slot := range f.held {
		f.tryLock(slot)
	}
	if f.lost && f.conn != nil {
		f.lost = false
		f.changed(nil)
	}
}

func (f *Fleet) lose(cause error) {
	if !f.lost {
		f.lost = true
		f.changed(cause)
	}
}

// ask runs a query that answers true or false. It is false without a session.
func (f *Fleet) ask(sql string, args ...any) (answer bool) {
	if f.conn == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	if err := f.conn.QueryRow(ctx, sql, args...).Scan(&answer); err != nil {
		_ = f.conn.Close(ctx)
		f.conn = nil
		f.lose(err)
	}
	return answer
}

func (f *Fleet) tryLock(slot fleetSlot) bool {
	return f.ask("SELECT pg_catalog.pg_try_advisory_lock($1, $2)", slot.key, slot.number)
}

func (f *Fleet) unlock(slot fleetSlot) {
	if f.held[slot] {
		delete(f.held, slot)
		f.ask("SELECT pg_catalog.pg_advisory_unlock($1, $2)", slot.key, slot.number)
	}
}

func (f *Fleet) release(slot *fleetSlot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.toUnlock = append(f.toUnlock, *slot)
	select {
	case f.released <- struct{}{}:
	default:
	}
}

func (f *Fleet) unlockReleased() {
	f.mu.Lock()
	slots := f.toUnlock
	f.toUnlock = nil
	f.mu.Unlock()
	for _, slot := range slots {
		f.unlock(slot)
	}
}

// acquire waits for one of a key's slots. Only the holder of the turnstile may
// take one, so an instance that frees a slot cannot keep it from the others.
// It returns nil for a statement that others wait for.
func (f *Fleet) acquire(ctx context.Context, w *wait) (slot *fleetSlot, err error) {
	sum := sha256.Sum256([]byte(w.Key.Rule + "\x00" + w.Key.For))
	id := int32(binary.BigEndian.Uint32(sum[:]))
	for over := f.takeTurn(id); over != nil; over = f.takeTurn(id) {
		if _, err := w.until(ctx, over, tendInterval); err != nil || w.blocking {
			return nil, err
		}
	}
	defer f.endTurn(id)
	for err == nil {
		if slot = f.tryAcquire(id, w.Limits.Concurrency); slot != nil || w.blocking {
			break
		}
		_, err = w.until(ctx, nil, pollInterval)
	}
	return slot, err
}

// takeTurn returns nil, or else the end of another statement's turn.
func (f *Fleet) takeTurn(id int32) <-chan struct{} {
	f.session.Lock()
	defer f.session.Unlock()
	over := f.turns[id]
	if over == nil {
		f.turns[id] = make(chan struct{})
	}
	return over
}

func (f *Fleet) endTurn(id int32) {
	f.session.Lock()
	defer f.session.Unlock()
	f.unlock(fleetSlot{id, turnstile})
	close(f.turns[id])
	delete(f.turns, id)
}

func (f *Fleet) tryAcquire(id int32, slots int) *fleetSlot {
	f.session.Lock()
	defer f.session.Unlock()
	f.unlockReleased()
	// Without a session every lock is granted, and the local cap is the only one.
	claim := func(slot fleetSlot) bool {
		granted := !f.held[slot] && (f.tryLock(slot) || f.conn == nil)
		if granted {
			f.held[slot] = true
		}
		return granted
	}
	if next := (fleetSlot{id, turnstile}); !f.held[next] && !claim(next) {
		return nil
	}
	for number := range int32(slots) {
		if slot := (fleetSlot{id, number}); claim(slot) {
			return &slot
		}
	}
	return nil
}
