package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// driverLoad sends the workloads that pgbench cannot.
type driverLoad struct {
	// gate is locked between turns, and guards finished.
	gate     sync.RWMutex
	finished bool
	clients  errgroup.Group
	// done holds each client's transactions.
	done [][]transaction
}

func (r *rig) startDriver(ctx context.Context, addr, database string, t trial) (load, error) {
	url := strings.Replace(r.server.URL(addr, database), "sslmode=disable", "sslmode="+t.sslMode(), 1)
	transact := t.workload.transact
	if t.workload.replays {
		queries, err := r.recorded()
		if err != nil {
			return nil, err
		}
		transact = func(ctx context.Context, conn *pgconn.PgConn, n int) error {
			return queries[n%len(queries)].send(ctx, conn)
		}
	}
	l := &driverLoad{done: make([][]transaction, t.clients)}
	l.pause()
	for i := range t.clients {
		conn, err := pgconn.Connect(ctx, url)
		if err == nil {
			l.clients.Go(func() error { return l.drive(ctx, conn, transact, r.readScale(), &l.done[i]) })
			err = conn.Exec(ctx, t.workload.setup).Close()
		}
		if err == nil && t.workload.prepared != "" {
			_, err = conn.Prepare(ctx, preparedName, t.workload.prepared, nil)
		}
		if err != nil {
			_, other := l.finish()
			return nil, errors.Join(err, other)
		}
	}
	return l, nil
}

func (l *driverLoad) drive(ctx context.Context, conn *pgconn.PgConn, transact transactor, scale int, done *[]transaction) error {
	defer conn.Close(ctx)
	// Watching a context costs the driver time on each statement, so watch it once.
	socket, unwatched := conn.Conn(), context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	for {
		l.gate.RLock()
		if l.finished {
			l.gate.RUnlock()
			return nil
		}
		sent := time.Now()
		err := transact(unwatched, conn, 1+rand.IntN(scale*accountsPerScale))
		end := time.Now()
		if l.gate.RUnlock(); err != nil {
			return err
		}
		*done = append(*done, transaction{end, end.Sub(sent)})
	}
}

func (l *driverLoad) resume() { l.gate.Unlock() }
func (l *driverLoad) pause()  { l.gate.Lock() }

func (l *driverLoad) finish() ([]transaction, error) {
	l.finished = true
	l.resume()
	err := l.clients.Wait()
	return slices.Concat(l.done...), err
}
