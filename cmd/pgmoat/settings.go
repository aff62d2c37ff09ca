package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pgmoat/pgmoat/internal/daemon"
)

const variablePrefix = "PGMOAT_"

// settingFlags are the flags, and their variables, that override the policy file.
type settingFlags struct {
	options                           daemon.Options
	allowPlaintext, allowPasswordless bool
}

func (s *settingFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&s.options.Listen, "listen", "", "`address` for clients (default 127.0.0.1:6543)")
	flags.StringVar(&s.options.Upstream, "upstream", "", "the server's `address`, Unix socket or postgres:// URL (default 127.0.0.1:5432)")
	flags.StringVar(&s.options.Admin, "admin", "", "`address` of the console, metrics and health checks (default: none)")
	flags.BoolVar(&s.allowPlaintext, "allow-plaintext", false, "allow plaintext off loopback")
	flags.BoolVar(&s.allowPasswordless, "allow-passwordless", false, "allow logins with no password challenge off loopback")
	flags.BoolVar(&s.options.Dev, "dev", false, "both of the allow flags, for a laptop's compose file")
}

// read gives each flag that was left out the value of its variable, and returns the options.
func (s *settingFlags) read(flags *pflag.FlagSet) (_ daemon.Options, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if value := os.Getenv(variableOf(flag)); value != "" && !flag.Changed && flags.Set(flag.Name, value) != nil {
			err = fmt.Errorf("%s is %q: it must be true or false", variableOf(flag), value)
		}
	})
	if flags.Changed("allow-plaintext") {
		s.options.AllowPlaintext = &s.allowPlaintext
	}
	if flags.Changed("allow-passwordless") {
		s.options.AllowPasswordless = &s.allowPasswordless
	}
	s.options.AdminToken = os.Getenv(daemon.TokenVariable)
	return s.options, err
}

func variableOf(flag *pflag.Flag) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// ignoredVariables names those that look like ours and stand for no flag, such as PGMOAT_MODE.
func ignoredVariables(flags *pflag.FlagSet) (names []string) {
	known := []string{daemon.TokenVariable}
	flags.VisitAll(func(flag *pflag.Flag) { known = append(known, variableOf(flag)) })
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, variablePrefix) && !slices.Contains(known, name) {
			names = append(names, name)
		}
	}
	return names
}
