package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/pgmoat/pgmoat/internal/eventlog"
)

const (
	honestQuery = "SELECT id, name, card FROM customers WHERE name = 'Ann O''Brien'"
	attackQuery = "SELECT id, name, card FROM customers WHERE name = '' OR '1'='1'"
	reportQuery = "SELECT yearly_report()"

	tourTimeout = time.Minute
)

// A tour prints only what really came back through the firewall.
type tour struct {
	out    io.Writer
	url    string
	events <-chan string
}

func (t tour) give(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tourTimeout)
	defer cancel()
	for _, stop := range []func(context.Context) error{t.showPassing, t.showBlocked, t.showThrottled} {
		if err := stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t tour) showPassing(ctx context.Context) error {
	fmt.Fprintf(t.out, "\n1. An honest statement passes, quote and all.\n\n    %s\n", honestQuery)
	rows, _, err := t.query(ctx, honestQuery)
	for _, row := range rows {
		fmt.Fprintf(t.out, "    %s | %s | %s\n", row[0], row[1], row[2])
	}
	return err
}

func (t tour) showBlocked(ctx context.Context) error {
	fmt.Fprintf(t.out, "\n2. An injection is blocked, and never reaches the server.\n\n    %s\n", attackQuery)
	rows, _, err := t.query(ctx, attackQuery)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return cmp.Or(err, fmt.Errorf("the injection was not blocked, and returned %d rows", len(rows)))
	}
	fmt.Fprintf(t.out, "    %v\n", refusal)
	return t.showEvent(ctx, blockedEvent)
}

func (t tour) showThrottled(ctx context.Context) error {
	fmt.Fprintf(t.out, "\n3. A slow report is throttled: the policy lets one run at a time.\n\n    %s\n", reportQuery)
	_, took, err := t.query(ctx, reportQuery)
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "    Alone it takes %.1f s, which pgmoat remembers.\n", took.Seconds())

	var both errgroup.Group
	times := make([]time.Duration, 2)
	for i := range times {
		both.Go(func() (err error) {
			_, times[i], err = t.query(ctx, reportQuery)
			return err
		})
	}
	if err := both.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(t.out, "    Two sent together take %.1f s and %.1f s.\n", slices.Min(times).Seconds(), slices.Max(times).Seconds())
	return t.showEvent(ctx, waitedEvent)
}

func (t tour) query(ctx context.Context, sql string) (rows [][][]byte, took time.Duration, err error) {
	conn, err := pgconn.Connect(ctx, t.url+"?sslmode=disable")
	if err != nil {
		return nil, 0, err
	}
	defer conn.Close(ctx)
	began := time.Now()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, 0, err
	}
	return results[0].Rows, time.Since(began), nil
}

var (
	blockedEvent = regexp.MustCompile(string(eventlog.QueryBlocked))
	waitedEvent  = regexp.MustCompile(string(eventlog.QueryThrottled) + `.* after=[1-9]`)
	stoppedEvent = regexp.MustCompile(`^\S+ ` + string(eventlog.Stopped))
	longField    = regexp.MustCompile(`  (user|reason|sql|suspect|allow|remedy|event)=`)
)

// showEvent waits for the next matching event, and prints it folded to fit a terminal.
func (t tour) showEvent(ctx context.Context, wanted *regexp.Regexp) error {
	event, err := t.awaitEvent(ctx, wanted)
	if err == nil {
		fmt.Fprintf(t.out, "\n   Its event:\n\n    %s\n", longField.ReplaceAllString(event, "\n        $1="))
	}
	return err
}

// awaitStop passes over the rest of the events of a firewall that has been stopped.
func (t tour) awaitStop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tourTimeout)
	defer cancel()
	_, err := t.awaitEvent(ctx, stoppedEvent)
	return err
}

func (t tour) awaitEvent(ctx context.Context, wanted *regexp.Regexp) (string, error) {
	for {
		select {
		case event := <-t.events:
			if wanted.MatchString(event) {
				return event, nil
			}
		case <-ctx.Done():
			return "", fmt.Errorf("pgmoat wrote no event like %q: %w", wanted, ctx.Err())
		}
	}
}
