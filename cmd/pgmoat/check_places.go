package main

import (
	"fmt"
	"io"

	"github.com/pgmoat/pgmoat/internal/eventlog"
	"github.com/pgmoat/pgmoat/internal/profile"
)

// printPlaces lists where input has been seen to leave its place in a statement.
func printPlaces(out io.Writer, places []*profile.Place) {
	const textListed = 300
	if len(places) > 0 {
		fmt.Fprintf(out, "\nInjectable: %s, marked with « and ». Bind each as a parameter.\n", count(len(places), "place"))
	}
	for _, place := range places {
		fmt.Fprintf(out, "  %s  %s\n", place.ShapeID, eventlog.Abridge(place.Statement, textListed))
		if len(place.Statement) > textListed {
			fmt.Fprintf(out, "    at %s\n", place.Where)
		}
		if place.User != "" {
			fmt.Fprintf(out, "    sent by %s\n", eventlog.Inert(place.User))
		}
	}
}
