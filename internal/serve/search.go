package serve

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
)

// maxSummary bounds, in characters, the description in a search result.
const maxSummary = 200

// A match is one result of search_tools.
type match struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (c *call) search(ctx context.Context) (*answer, *failure) {
	arguments := struct {
		Query string `json:"query"`
		Limit int    `json:"limit"`
	}{Limit: 10}
	if failed := metaArguments(ctx, discovery.SearchTools, c.request.Arguments, &arguments); failed != nil {
		return nil, failed
	}
	var documents []*discovery.Document
	// unmatched holds the description of each tool that may yet be a result.
	unmatched := map[string]string{}
	declared := c.request.TakesRounds || c.request.Client.Session != "" // Or else its capabilities are unknown.
	for tool, compiled := range c.view.Tools() {
		if compiled.OnlyForApp() || declared && !compiled.Suits(c.request.Client.Can) {
			continue
		}
		document, err := tool.Document()
		if err != nil {
			return nil, internalFailure(err)
		}
		documents = append(documents, document)
		unmatched[tool.Name()] = cmp.Or(compiled.Description, compiled.Title)
	}
	// One more than is asked for tells whether the results are complete.
	names, err := c.Ranker.Rank(ctx, discovery.Query{Text: arguments.Query, Tools: documents, Limit: arguments.Limit + 1})
	if err != nil {
		return nil, internalFailure(fmt.Errorf("the ranker failed: %w", err))
	}
	p := c.provenance(gatewaySource)
	p.Completeness = "complete"
	var matches []match
	for _, name := range names {
		description, ok := unmatched[name]
		if !ok {
			return nil, internalFailure(fmt.Errorf("the ranker returned %q twice, or was not given that tool", name))
		}
		delete(unmatched, name)
		if len(matches) < arguments.Limit {
			matches = append(matches, match{Name: name, Description: summary(description)})
		} else {
			p.Completeness = "partial"
		}
	}
	return &answer{envelope: appendJSON(newEnvelope(0), matches), provenance: p}, nil
}

// summary returns the start of a description, on one line.
func summary(description string) string {
	text := []rune(strings.Join(strings.Fields(description), " "))
	if len(text) <= maxSummary {
		return string(text)
	}
	return strings.TrimSpace(string(text[:maxSummary-1])) + "…"
}
