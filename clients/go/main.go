// Command go-clients exercises one Go driver, ORM or library, named by its
// argument, against $DATABASE_URL.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
)

var clients = map[string]func(ctx context.Context, url string){
	"pgx":    withPgx,
	"lib_pq": withLibPq,
	"gorm":   withGorm,
	"bun":    withBun,
	"goose":  withGoose,
	"river":  withRiver,
}

func main() {
	log.SetFlags(log.Lshortfile)
	if len(os.Args) != 2 || clients[os.Args[1]] == nil {
		log.Fatal("usage: go-clients CLIENT, with a name from suite.yaml")
	}
	clients[os.Args[1]](context.Background(), os.Getenv("DATABASE_URL"))
}

// A client is a script: the first error or wrong answer ends it, naming the line.

func check(err error) {
	if err != nil {
		failAtCaller(err.Error())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		failAtCaller(err.Error())
	}
	return value
}

func expect[T comparable](got, want T) {
	if got != want {
		failAtCaller(fmt.Sprintf("got %v, want %v", got, want))
	}
}

func failAtCaller(problem string) {
	_ = log.Output(3, problem) // nowhere else to report to
	os.Exit(1)
}
