package api

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// A parameter is part of a query.
type parameter struct {
	name, description string
	form              form
}

// A form is what a parameter's value looks like.
type form int

const (
	text form = iota
	flag
	count
	instant
	// texts is text that may be given several times.
	texts
)

func (f form) check(value string) error {
	switch f {
	case flag:
		if value != "true" && value != "false" {
			return errors.New("must be true or false")
		}
	case count:
		if n, err := strconv.Atoi(value); err != nil || n < 1 {
			return errors.New("must be a whole number, from 1")
		}
	case instant:
		if _, err := parseInstant(value); err != nil {
			return errors.New("must be a time such as 2026-01-31T09:00:00Z")
		}
	}
	return nil
}

func (f form) schema() *jsonschema.Schema {
	switch f {
	case flag:
		return &jsonschema.Schema{Type: "boolean"}
	case texts:
		return &jsonschema.Schema{Type: "array", Items: text.schema()}
	case count:
		return &jsonschema.Schema{Type: "integer", Minimum: "1"}
	case instant:
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	}
	return &jsonschema.Schema{Type: "string"}
}

// parseInstant reads a time. The + of an offset that was not escaped arrives as a space.
func parseInstant(value string) (time.Time, error) {
	return time.Parse(time.RFC3339, strings.ReplaceAll(value, " ", "+"))
}

// parseQuery refuses what the route does not take: ignoring a misspelt filter
// would answer another question, and ignoring "dryRun" would do harm.
func (c *call) parseQuery(takes []parameter) (err error) {
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return problem.List{{Message: "the query cannot be read: " + err.Error()}}
	}
	known := "none"
	if len(takes) > 0 {
		known = strings.Join(each(takes, func(p parameter) string { return p.name }), ", ")
	}
	var problems problem.List
	for _, name := range slices.Sorted(maps.Keys(c.query)) {
		values := c.query[name]
		switch i := slices.IndexFunc(takes, func(p parameter) bool { return p.name == name }); {
		case i < 0:
			problems.Addf(name, "is not a query parameter of this route, which takes %s", known)
		case len(values) > 1 && takes[i].form != texts:
			problems.Addf(name, "is given more than once")
		case values[0] == "" && takes[i].form != flag: // A bare "?prune" may be meant as true.
		default:
			problems.Add(name, takes[i].form.check(values[0]))
		}
	}
	return problems.Err()
}

// These return the value of a parameter, or zero if it is absent.

func (c *call) text(name string) string { return c.query.Get(name) }
func (c *call) flag(name string) bool   { return c.text(name) == "true" }

func (c *call) count(name string) int {
	n, _ := strconv.Atoi(c.text(name))
	return n
}

func (c *call) instant(name string) time.Time {
	t, _ := parseInstant(c.text(name))
	return t
}
