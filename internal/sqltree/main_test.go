package sqltree_test

import (
	"os"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltree"
	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
)

func TestMain(m *testing.M) {
	if sqltree.IsWorker() {
		_ = worker.Serve()
		return
	}
	os.Exit(m.Run())
}
