// Package worker is the child's side of package sqltree, and the only code that
// links PostgreSQL's parser. The entry point is [Or].
package worker

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	pgquery "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgmoat/pgmoat/internal/sqltree"
)

// Or serves the parent if this process is a parser's child, and otherwise calls run. It returns the exit status.
func Or(run func() int) int {
	if !sqltree.IsWorker() {
		return run()
	}
	_ = serve() // it ends only when the parent has
	return 0
}

// serve answers the parent on standard input and output. It returns when the
// parent is gone, even in the middle of a parse, and the process must then exit.
func serve() error {
	// These reach the whole process group, and the parent may still be draining.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	statements := make(chan sqltree.Request)
	defer close(statements)
	go func() {
		replies := gob.NewEncoder(os.Stdout)
		for request := range statements {
			_ = replies.Encode(answer(request)) // only a parent that is gone does not read
		}
	}()
	for requests := gob.NewDecoder(os.Stdin); ; {
		var request sqltree.Request
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		statements <- request
	}
}

func answer(request sqltree.Request) *sqltree.Reply {
	if !request.GrammarOnly {
		return describe(string(request.SQL))
	}
	// Splitting runs the grammar without writing out the tree.
	statements, err := pgquery.SplitWithParser(string(request.SQL), false)
	return &sqltree.Reply{Parsed: err == nil && len(statements) > 0}
}

// describe goes through JSON, which is several times faster than the library's
// protobuf and can be walked without naming each type of node.
func describe(sql string) *sqltree.Reply {
	text, err := pgquery.ParseToJSON(sql)
	var tree any
	if err != nil || json.Unmarshal([]byte(text), &tree) != nil {
		return &sqltree.Reply{}
	}
	w := walker{Reply: sqltree.Reply{Parsed: true, Aliases: map[string]string{}}, withNames: map[string]int{}, functionRows: map[string][]string{}}
	w.walk(tree, "", false)
	w.addFieldCalls()
	return &w.Reply
}
