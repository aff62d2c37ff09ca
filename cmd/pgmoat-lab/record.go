package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/testkit/clientsuite"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

func newRecordCommand() *cobra.Command {
	var suiteDir, outDir string
	cmd := &cobra.Command{
		Use:   "record [CLIENT...]",
		Short: "Record what the compatibility suite's clients send",
		Long: "Runs each client against a throwaway PostgreSQL and writes its statements\n" +
			"to CLIENT.jsonl, for training the detector. `make corpus` builds the clients first.",
		RunE: func(cmd *cobra.Command, names []string) error {
			clients, err := clientsuite.Load(suiteDir, names)
			if err != nil {
				return err
			}
			return recordClients(cmd.Context(), clients, outDir, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&suiteDir, "clients", "clients", "the `folder` that holds suite.yaml")
	cmd.Flags().StringVarP(&outDir, "output", "o", "corpus", "the `folder` to write to")
	return cmd
}

// recordClients carries on past a client that fails, and leaves that one's file as it was.
func recordClients(ctx context.Context, clients []clientsuite.Client, outDir string, progress io.Writer) (err error) {
	if err := os.MkdirAll(outDir, 0o755); err != nil {
		return err
	}
	server, err := pgtest.Start(ctx, pgtest.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	var failures []error
	for _, client := range clients {
		began := time.Now()
		var lines bytes.Buffer
		count, err := client.Record(ctx, server, &lines)
		if err == nil {
			err = renameio.WriteFile(filepath.Join(outDir, client.Name+".jsonl"), lines.Bytes(), 0o644)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failures = append(failures, err)
			fmt.Fprintf(progress, "%-18s failed\n", client.Name)
		default:
			fmt.Fprintf(progress, "%-18s %6d statements in %.1f s\n", client.Name, count, time.Since(began).Seconds())
		}
	}
	return errors.Join(failures...)
}
