package main

import (
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show the firewall at work on a throwaway PostgreSQL",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
	cmd.Flags().BoolVar(&options.Exit, "exit", false, "clean up right after the tour, without waiting for Ctrl-C")
	return cmd
}
