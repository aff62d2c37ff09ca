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
	l := &driverLoad{done: make([][]transaction, t.clients)}
	l.pause()
	for i := range t.clients {
		conn, err := pgconn.Connect(ctx, url)
		if err == nil {
			l.clients.Go(func() error { return l.drive(ctx, conn, t.workload, r.readScale(), &l.done[i]) })
			err = conn.Exec(ctx, t.workload.setup).Close()
		}
		if err != nil {
			_, other := l.finish()
			return nil, errors.Join(err, other)
		}
	}
	return l, nil
}

func (l *driverLoad) drive(ctx context.Context, conn *pgconn.PgConn, w *workload, scale int, done *[]transaction) error {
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
		err := w.transact(unwatched, conn, 1+rand.IntN(scale*accountsPerScale))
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
