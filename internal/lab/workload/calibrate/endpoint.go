package calibrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pgmoat/pgmoat/internal/lab/workload/dbschema"
	"github.com/pgmoat/pgmoat/internal/sqltext"
)

// Endpoint is a language model behind an OpenAI-compatible API.
type Endpoint struct {
	// URL is the API's base, such as http://127.0.0.1:11434/v1.
	URL, Model, Key string
	// Wait is called to back off from a busy endpoint.
	Wait func(ctx context.Context, pause time.Duration, why error) error
}

const (
	queriesPerRequest = 20
	maxReply          = 4 << 20
	requestTimeout    = 5 * time.Minute
	// A busy endpoint is asked again so often, after pauses that double from a second.
	retries, longestPause = 6, 2 * time.Minute
)

// themes vary the requests, which would otherwise bring the same queries.
var themes = []string{
	"lookups and short pages, as a web application sends", "reports that join several tables and aggregate", "window functions and WITH queries",
	"correlated subqueries and EXISTS", "searches in text", "ranges of dates and numbers, narrow and wide", "careless joins that multiply rows",
}

// describe writes the tables' names, types and keys. It leaves out all that could
// be a value: statistics, defaults, checks, the labels of enums and the bounds of partitions.
func describe(tables []*dbschema.Table) string {
	var text strings.Builder
	for _, table := range tables {
		var parts []string
		for _, c := range table.Columns {
			parts = append(parts, c.Name+" "+c.Declared)
		}
		for _, columns := range table.Uniques {
			parts = append(parts, fmt.Sprintf("UNIQUE (%s)", strings.Join(columns, ", ")))
		}
		for _, key := range table.ForeignKeys {
			parts = append(parts, fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)", strings.Join(key.Columns, ", "), key.Parent, strings.Join(key.References, ", ")))
		}
		if table.Readable {
			fmt.Fprintf(&text, "CREATE TABLE %s (%s);\n", table.Name, strings.Join(parts, ", "))
		}
	}
	return text.String()
}

// Source asks the model for queries, and gives out those that vet lets pass.
func (e Endpoint) Source(tables []*dbschema.Table, vet *Vet) (Source, error) {
	address, err := url.Parse(e.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("--endpoint must be an http or https URL, such as http://127.0.0.1:11434/v1")
	}
	const path = "/chat/completions"
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), path) + path
	schema, requests := describe(tables), 0
	var waiting []string
	return func(ctx context.Context) (string, error) {
		if len(waiting) == 0 {
			reply, err := e.askPatiently(ctx, address.String(), fmt.Sprintf(
				"%s\nWrite %d different PostgreSQL SELECT statements for these tables, on this theme: %s. Use plausible constants and only "+
					"built-in functions. End each with a semicolon, and put all of them in one code block. This is request %d: avoid the obvious.",
				schema, queriesPerRequest, themes[requests%len(themes)], requests+1))
			if requests++; err != nil {
				return "", fmt.Errorf("endpoint %s: %w", address.Host, err)
			}
			if waiting = statementsIn(reply); len(waiting) == 0 {
				return "", fmt.Errorf("endpoint %s: the reply holds no SQL: try another --endpoint-model", address.Host)
			}
		}
		sql := waiting[0]
		waiting = waiting[1:]
		return sql, vet.Check(sql)
	}, nil
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// busyError is a status that may pass: 429 or 5xx.
type busyError struct {
	error
	retryAfter time.Duration
}

func (e Endpoint) askPatiently(ctx context.Context, address, prompt string) (string, error) {
	for try := 0; ; try++ {
		reply, err := e.ask(ctx, address, prompt)
		busy, isBusy := errors.AsType[*busyError](err)
		if !isBusy || try == retries {
			return reply, err
		}
		if err := e.Wait(ctx, min(max(time.Second<<try, busy.retryAfter), longestPause), err); err != nil {
			return "", err
		}
	}
}

// retryAfter reads the header in either of its forms, seconds or a date.
func retryAfter(header http.Header) time.Duration {
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(date).Round(time.Second)
	}
	pause, _ := time.ParseDuration(header.Get("Retry-After") + "s")
	return pause
}

func (e Endpoint) ask(ctx context.Context, address, prompt string) (string, error) {
	body, err := json.Marshal(map[string]any{"model": e.Model, "messages": []chatMessage{{"user", prompt}}})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	if request.Header.Set("Content-Type", "application/json"); e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	// The schema goes to the host that the user named, and to no other.
	client := http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct {
		Choices []struct{ Message chatMessage }
		Error   struct{ Message string }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(&reply)
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError {
		return "", &busyError{fmt.Errorf("status %d %.300q", response.StatusCode, reply.Error.Message), retryAfter(response.Header)}
	}
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("status %d %.300q: check --endpoint, --endpoint-model and PGMOAT_ENDPOINT_KEY", response.StatusCode, reply.Error.Message)
	}
	if err != nil || len(reply.Choices) == 0 {
		return "", errors.New("the reply is not a chat completion: give the base of an OpenAI-compatible API, which often ends in /v1")
	}
	return reply.Choices[0].Message.Content, nil
}

// statementsIn splits the code blocks of a reply, or all of it if it has none.
func statementsIn(reply string) (statements []string) {
	blocks := []string{reply}
	if parts := strings.Split(reply, "```"); len(parts) > 1 {
		blocks = nil
		for i := 1; i < len(parts); i += 2 {
			_, code, _ := strings.Cut(parts[i], "\n") // the first line names the language
			blocks = append(blocks, code)
		}
	}
	var t sqltext.Text
	for _, block := range blocks {
		if t.Lex([]byte(block), sqltext.Dialect{}) == nil {
			for _, statement := range t.Statements() {
				statements = append(statements, block[t.Tokens[statement.From].Start:t.Tokens[statement.To-1].End])
			}
		}
	}
	return statements
}
