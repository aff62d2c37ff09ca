package policy

import "path/filepath"

// Settings are the keys of a policy file that are not about rules.
// A field with a yaml tag is all that a new setting needs: see decode.go.
type Settings struct {
	Listen            string `yaml:"listen"`
	Upstream          string `yaml:"upstream"`
	Baseline          string `yaml:"baseline"`
	Model             string `yaml:"model"`
	AllowPlaintext    bool   `yaml:"allow_plaintext"`
	AllowPasswordless bool   `yaml:"allow_passwordless"`
	Events            Events `yaml:"events"`
}

// Events says what the security log holds.
type Events struct {
	// Tags names the sqlcommenter tags that are copied into events.
	Tags []string `yaml:"tags,mayBeEmpty"`
	// RawText puts statements in events with their values.
	RawText bool `yaml:"raw_text"`
}

func defaultSettings() Settings {
	return Settings{Listen: "127.0.0.1:6543", Upstream: "127.0.0.1:5432"}
}

// resolvePaths makes the files that a policy names independent of the working directory.
func (s *Settings) resolvePaths(dir string) {
	for _, path := range []*string{&s.Baseline, &s.Model} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
}
