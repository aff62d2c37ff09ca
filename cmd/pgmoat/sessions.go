package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgmoat/pgmoat/internal/console"
	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/policy"
	"github.com/pgmoat/pgmoat/proxy"
)

type sessionsCommand struct {
	policy, admin, tokenFile string
	all, asJSON              bool
}

func newSessionsCommand() *cobra.Command {
	c := &sessionsCommand{}
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List a running firewall's sessions, the likeliest to be in the way first",
		Long: `List a running firewall's sessions: old open transactions and long statements first.

It asks the admin port. --policy gives that port's address and tokens, or else give --admin
and --token-file. To cancel or close, the token must be that of control_token_file.`,
		Example: "  pgmoat sessions --policy /etc/pgmoat/policy.yaml\n  pgmoat sessions --policy /etc/pgmoat/policy.yaml close 17",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.list(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.PersistentFlags()
	flags.StringVar(&c.policy, "policy", os.Getenv("PGMOAT_POLICY"), "the firewall's policy `file`")
	flags.StringVar(&c.admin, "admin", os.Getenv("PGMOAT_ADMIN"), "the admin port's `address` or URL (default: the policy's, or 127.0.0.1:9543)")
	flags.StringVar(&c.tokenFile, "token-file", "", "a `file` that holds the admin or control token")
	cmd.Flags().BoolVar(&c.all, "all", false, "list idle sessions too")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print a JSON line for each session, idle or not")
	for _, action := range []struct{ name, short, done string }{
		{"cancel", "Cancel a session's statement", "Cancelled the statement of"},
		{"close", "Close a session, which rolls its transaction back", "Closed"},
	} {
		cmd.AddCommand(&cobra.Command{Use: action.name + " ID", Short: action.short, RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes one session's ID, as `pgmoat sessions` lists it", action.name)
			}
			var done console.Intervention
			if err := c.ask(cmd.Context(), http.MethodPost, "/"+url.PathEscape(args[0])+"/"+action.name, &done); err != nil {
				return err
			}
			s := done.Session
			fmt.Fprintf(cmd.OutOrStdout(), "%s session %d of %s, which was %s (event %s).\n", action.done, s.ID, eventlog.Inert(s.User), eventlog.Inert(string(s.State)), eventlog.Inert(done.Event))
			return nil
		}})
	}
	return cmd
}

// target works out the admin port's URL, and the token for a method.
func (c *sessionsCommand) target(method string) (base, token string, err error) {
	var settings policy.Settings
	if c.policy != "" {
		text, err := os.ReadFile(c.policy)
		if err != nil {
			return "", "", err
		}
		p, err := policy.Parse(c.policy, text)
		if err != nil {
			return "", "", err
		}
		settings = p.Settings
	}
	base = cmp.Or(c.admin, settings.Admin, "127.0.0.1:9543")
	if host, port, err := net.SplitHostPort(base); err == nil {
		if address, _ := netip.ParseAddr(host); host == "" || address.IsUnspecified() {
			base = "localhost:" + port
		}
	}
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	file := settings.ControlTokenFile
	if method == http.MethodGet {
		if token, file = os.Getenv(daemon.TokenVariable), settings.AdminTokenFile; token != "" {
			file = ""
		}
	}
	if file = cmp.Or(c.tokenFile, file); file != "" {
		token, err = daemon.ReadToken("the token's file", file)
	}
	return strings.TrimSuffix(base, "/"), strings.TrimSpace(token), err
}

func (c *sessionsCommand) ask(ctx context.Context, method, path string, answer any) error {
	base, token, err := c.target(method)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, method, base+"/api/v1/sessions"+path, nil)
	if err != nil {
		return fmt.Errorf("--admin must be an address such as 127.0.0.1:9543, or a URL: %w", err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	// The token goes to that address alone: through no proxy, and after no redirect.
	client := http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("%w: start pgmoat with an admin port, and give its address with --admin or --policy", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("%s needs the admin token: give --policy, --token-file or %s", base, daemon.TokenVariable)
	}
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		var problem struct{ Error string }
		_ = json.Unmarshal(text, &problem) // the gate answers in plain text
		return errors.New(eventlog.Inert(cmp.Or(problem.Error, strings.TrimSpace(string(text)), response.Status)))
	}
	if err := json.NewDecoder(response.Body).Decode(answer); err != nil {
		return fmt.Errorf("%s does not answer as pgmoat's admin port does: %w", base, err)
	}
	return nil
}

func (c *sessionsCommand) list(ctx context.Context, out io.Writer) error {
	var sessions []console.Session
	if err := c.ask(ctx, http.MethodGet, "", &sessions); err != nil {
		return err
	}
	if c.asJSON {
		for _, s := range sessions {
			if err := json.NewEncoder(out).Encode(s); err != nil {
				return err
			}
		}
		return nil
	}
	table, hidden := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "ID\tBACKEND\tROLE\tADDRESS\tAPPLICATION\tSTATE\tFOR\tTRANSACTION\tPREDICTED\tTHROTTLE\tSTATEMENT")
	for _, s := range sessions {
		if s.State == proxy.Idle && !c.all {
			hidden++
			continue
		}
		predicted := 0.0
		if s.Prediction != nil {
			predicted = s.Prediction.MS
		}
		cells := []string{
			fmt.Sprint(s.ID), fmt.Sprint(s.BackendPID), s.User, s.Address.String(), s.Application, string(s.State),
			age(s.StateMS), age(s.TransactionMS), age(predicted), strings.Join(s.Throttles, ","), eventlog.Abridge(s.Statement, shapeTextListed),
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(eventlog.Inert(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if hidden > 0 {
		fmt.Fprintf(table, "and %d idle, which --all lists\n", hidden)
	}
	return table.Flush()
}

func age(ms float64) string {
	switch {
	case ms == 0:
		return ""
	case ms < 100_000:
		return span(ms)
	default:
		return (time.Duration(ms/1000) * time.Second).String()
	}
}
