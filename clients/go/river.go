package main

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

type emailJob struct{ To string }

func (emailJob) Kind() string { return "email" }

// withRiver runs the River job queue through its life: migrate, work, administer, remove.
func withRiver(ctx context.Context, url string) {
	pool := must(pgxpool.New(ctx, url))
	defer pool.Close()
	driver := riverpgxv5.New(pool)
	migrator := must(rivermigrate.New(driver, nil))
	must(migrator.Migrate(ctx, rivermigrate.DirectionUp, nil))

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[emailJob]) error {
		if job.Args.To == "" {
			return errors.New("no recipient")
		}
		return nil
	}))
	client := must(river.NewClient(driver, &river.Config{Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2}}}))
	finished, unsubscribe := client.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed)
	defer unsubscribe()
	check(client.Start(ctx))

	must(client.Insert(ctx, emailJob{hostileText}, &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}}))
	must(client.InsertMany(ctx, []river.InsertManyParams{{Args: emailJob{"ann@example.com"}}, {Args: emailJob{}, InsertOpts: &river.InsertOpts{MaxAttempts: 1}}}))
	for range 3 {
		<-finished
	}
	done := must(client.JobList(ctx, river.NewJobListParams().Kinds("email").States(rivertype.JobStateCompleted).First(10)))
	expect(len(done.Jobs), 2)

	later := must(client.Insert(ctx, emailJob{"bo@example.com"}, &river.InsertOpts{ScheduledAt: time.Now().Add(time.Hour)})).Job.ID
	check(client.QueuePause(ctx, river.QueueDefault, nil))
	must(client.JobCancel(ctx, later))
	must(client.JobGet(ctx, later))
	must(client.JobDelete(ctx, later))
	must(client.JobRetry(ctx, done.Jobs[0].ID))
	must(client.QueueList(ctx, river.NewQueueListParams()))
	check(client.QueueResume(ctx, river.QueueDefault, nil))
	check(client.Stop(ctx))
	must(migrator.Migrate(ctx, rivermigrate.DirectionDown, &rivermigrate.MigrateOpts{TargetVersion: -1}))
}
