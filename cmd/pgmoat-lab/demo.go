package main

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pgmoat/pgmoat/internal/lab/demo"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show the firewall at work on a throwaway PostgreSQL, with its console and a bank to attack",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !noBrowser && term.IsTerminal(int(os.Stdout.Fd())) {
				options.Browse = browse
			}
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), options)
		},
	}
	cmd.Flags().BoolVar(&options.Exit, "exit", false, "clean up right after the tour, without waiting for Ctrl-C")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the URLs of the console and the bank")
	return cmd
}

// browse opens a URL if there is a desktop. It may fail, since the URL has been printed.
func browse(url string) {
	opener := exec.Command("xdg-open", url)
	if runtime.GOOS == "darwin" {
		opener = exec.Command("open", url)
	} else if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return
	}
	opener.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // or Ctrl-C would end the browser too
	go func() { _ = opener.Run() }()
}
