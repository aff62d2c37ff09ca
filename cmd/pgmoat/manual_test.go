package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestTheManPageNamesEveryCommandAndFlag(t *testing.T) {
	text := strings.ReplaceAll(readText(t, "../../deploy/pgmoat.1"), `\-`, "-")
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(text, cmd.Name()+`\fR`) && cmd.HasParent() {
			t.Errorf("the command %s is missing", cmd.CommandPath())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(text, "--"+flag.Name) {
				t.Errorf("--%s of %s is missing", flag.Name, cmd.CommandPath())
			}
		})
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRootCommand())
}
