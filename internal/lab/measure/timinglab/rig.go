// Package timinglab trains and measures timing models: it reads their data,
// cross-validates them, and runs the experiments on throwaway servers.
package timinglab

import (
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgmoat/pgmoat/internal/lab/workload/calibrate"
	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
	"github.com/pgmoat/pgmoat/internal/lab/workload/fill"
	"github.com/pgmoat/pgmoat/internal/lab/workload/querygen"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

//go:embed schemas
var schemas embed.FS

// Schemas names the test databases. The shipped model is trained on all but heldOutSchema.
var Schemas = []string{"forum", "meters", "shop", heldOutSchema}

const heldOutSchema = "clinic"

var heldOutRows = map[string]int{"wards": 30, "doctors": 600, "patients": 40_000, "drugs": 3000, "visits": 150_000, "prescriptions": 300_000}

// rig is a throwaway server that holds one of [Schemas].
type rig struct {
	*pgtest.Server
	conn    *pgx.Conn
	queries *querygen.Generator
}

const rigDatabase = "postgres"

func startRig(ctx context.Context, schema string, seed uint64) (_ *rig, err error) {
	script, err := schemas.ReadFile("schemas/" + schema + ".sql")
	if err != nil {
		return nil, fmt.Errorf("there is no schema %q: choose among %v", schema, Schemas)
	}
	r := &rig{}
	if r.Server, err = pgtest.Start(ctx, pgtest.Options{Settings: map[string]string{"shared_buffers": "128MB", "autovacuum": "off"}}); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.stop()
		}
	}()
	if r.conn, err = dbschema.Connect(ctx, r.URL(r.Addr, rigDatabase)); err != nil {
		return nil, err
	}
	if _, err := r.conn.Exec(ctx, string(script)); err != nil {
		return nil, err
	}
	if schema == heldOutSchema {
		if err := r.fill(ctx); err != nil {
			return nil, err
		}
	}
	for _, sql := range []string{"VACUUM ANALYZE", "CHECKPOINT"} {
		if _, err := r.conn.Exec(ctx, sql); err != nil {
			return nil, err
		}
	}
	tables, err := dbschema.Read(ctx, r.conn, nil)
	if err != nil {
		return nil, err
	}
	r.queries, err = querygen.New(tables, seed)
	return r, err
}

func (r *rig) fill(ctx context.Context) error {
	plan, err := fill.NewPlan(ctx, r.conn, fill.Options{TableRows: heldOutRows})
	if err != nil {
		return err
	}
	// Checking the foreign keys would take most of the time.
	if _, err := r.conn.Exec(ctx, "SET session_replication_role = replica"); err != nil {
		return err
	}
	if err := plan.Load(ctx, r.conn, func(int, int) {}); err != nil {
		return err
	}
	_, err = r.conn.Exec(ctx, "RESET session_replication_role")
	return err
}

func (r *rig) stop() {
	if r.conn != nil {
		r.conn.Close(context.Background())
	}
	discard(r.Server)
}

// discard stops a throwaway program. At worst a temporary folder is left.
func discard(program interface{ Stop() error }) { _ = program.Stop() }

// MeasureSchema times generated queries on one of [Schemas] for about so long:
// with parallel workers, then without, and last some writes.
func MeasureSchema(ctx context.Context, schema string, duration time.Duration, progress func(done, total int)) ([]calibrate.Measured, error) {
	r, err := startRig(ctx, schema, 1)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	var all []calibrate.Measured
	start := time.Now()
	for _, phase := range []struct {
		share   float64
		workers int
		writes  bool
	}{{0.6, 2, false}, {0.33, 0, false}, {0.07, 0, true}} {
		if _, err := r.conn.Exec(ctx, fmt.Sprintf("SET max_parallel_workers_per_gather = %d", phase.workers)); err != nil {
			return nil, err
		}
		template := r.queries.Template
		if phase.writes {
			template = r.queries.WriteTemplate
		}
		const most = 2000
		measured, _, err := calibrate.Run(ctx, r.conn, func(context.Context) (string, error) { return template().SQL(), nil }, calibrate.Options{
			Queries: int(phase.share * most), Timeout: 3 * time.Second, Duration: time.Duration(phase.share * float64(duration)), Writes: phase.writes,
			Progress: func(int, int) { progress(int(min(time.Since(start), duration).Seconds()), int(duration.Seconds())) },
		})
		if err != nil {
			return nil, err
		}
		all = append(all, measured...)
	}
	return all, nil
}
