package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/policy"
)

func newPolicyAllowCommand() *cobra.Command {
	var rule string
	cmd := &cobra.Command{
		Use:   "allow FILE SHAPE",
		Short: "Let a shape pass a rule, keeping the policy's comments and other exceptions",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("allow takes a policy file and a shape's id, which the event and `pgmoat check` show")
			}
			changed, err := rewrite(args[0], func(text []byte) ([]byte, error) { return policy.AllowShape(args[0], text, rule, args[1]) })
			switch {
			case err != nil:
				return err
			case changed:
				fmt.Fprintf(cmd.OutOrStdout(), "Rule %s now allows %s. A pgmoat that serves %s reloads it within seconds.\n", rule, args[1], args[0])
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "Rule %s already allows %s.\n", rule, args[1])
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&rule, "rule", policy.InjectionRule, "the `name` of the rule that stopped the statement")
	return cmd
}

// rewrite replaces a policy atomically. It keeps the owner and permissions, by which the service reads it.
func rewrite(name string, edit func([]byte) ([]byte, error)) (changed bool, err error) {
	path, err := filepath.EvalSymlinks(name)
	if err != nil {
		return false, fmt.Errorf("%w: name the policy that pgmoat serves, or start one with `pgmoat policy init` and give it to --policy", err)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return false, err
	}
	defer folder.Close()
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // some network file systems cannot lock a folder
	text, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	edited, err := edit(text)
	if err != nil || bytes.Equal(edited, text) {
		return false, err
	}
	if err := replace(path, edited); err != nil {
		return false, fmt.Errorf("cannot replace %s: %w: run this as its owner or with sudo, or on your own copy", name, cmp.Or(errors.Unwrap(err), err))
	}
	return true, nil
}

func replace(path string, text []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what an earlier error left
	if owner, ok := info.Sys().(*syscall.Stat_t); ok {
		if err := file.Chown(int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	if _, err := file.Write(text); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
