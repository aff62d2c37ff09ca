package explainlab

import (
	"os"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltree/worker"
)

func TestMain(m *testing.M) { os.Exit(worker.Or(m.Run)) }
