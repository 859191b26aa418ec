package serve

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	// maxSummary bounds, in characters, the description in a search result.
	maxSummary = 200
	// searchPage is how many tools a query gives by default.
	searchPage = 10
	// offeredGroups is the most groups that a weak search offers.
	offeredGroups = 25

	pastTheEnd = "The offset is past the end. Leave it out to start again."
)

// searchArguments are those of search_tools.
type searchArguments struct {
	Query  string `json:"query,omitempty"`
	Group  string `json:"group,omitempty"`
	Limit  int    `json:"limit,omitzero"`
	Offset int    `json:"offset,omitzero"`
}

// A finding is what search_tools has to say.
type finding struct {
	tools []candidate
	advice
	// more reports that there are further tools, or else groups.
	more bool
}

// advice is what a result of search_tools holds beside its results.
type advice struct {
	Note   string  `json:"note,omitempty"`
	Groups []group `json:"groups,omitempty"`
}

// A match is one result of search_tools.
type match struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func (c *call) search(ctx context.Context) (*answer, *failure) {
	var asked searchArguments
	if failed := metaArguments(ctx, discovery.SearchTools, c.request.Arguments, &asked); failed != nil {
		return nil, failed
	}
	all, err := c.candidates(ctx)
	if err != nil {
		return nil, unlessStopped(ctx, internalFailure(err))
	}
	tools := all
	if asked.Group = strings.TrimSpace(asked.Group); asked.Group != "" {
		if tools = inGroup(all, asked.Group); len(tools) == 0 {
			return nil, invalid(problem.List{{Path: "group", Message: "is not the name of a group; call " + discovery.SearchTools + " with no arguments to list them"}})
		}
	}
	if strings.TrimSpace(asked.Query) == "" {
		return c.browse(tools, asked), nil
	}
	found, err := c.rank(ctx, tools, asked)
	if err != nil {
		return nil, unlessStopped(ctx, internalFailure(err))
	}
	switch {
	case found.Note != "":
		found.offer(groupsOf(all, found.tools))
	case len(found.tools) == 0:
		found.Note = pastTheEnd
	}
	return c.answerWith(found), nil
}

// candidates returns the tools that the caller may use, and that its model could.
func (c *call) candidates(ctx context.Context) ([]candidate, error) {
	tools := make([]candidate, 0, c.view.Size())
	declared := c.request.TakesRounds || c.request.Client.Session != "" // Or else its capabilities are unknown.
	for tool, compiled := range c.view.Tools() {
		if compiled.OnlyForApp() || declared && !compiled.Suits(c.request.Client.Can) {
			continue
		}
		tags, err := tool.Tags(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the tags of mapping %q: %w", tool.Group(), err)
		}
		tools = append(tools, candidate{Tool: tool, compiled: compiled, tags: tags})
	}
	return tools, nil
}

// browse answers a call without a query: with a page of a group's tools, or with a page of groups
// if none is named, or if a mapping is that has tags and more than a page of tools.
func (c *call) browse(tools []candidate, asked searchArguments) *answer {
	var found finding
	limit, groups := cmp.Or(asked.Limit, browsePage), groupsOf(tools, nil)
	isMapping := !strings.Contains(asked.Group, "/")
	if asked.Group == "" || isMapping && len(tools) > browsePage && len(groups) > 1 {
		found.Note = "These are groups of tools. Pass the name of one as group to see what it holds."
		found.Groups, found.more = pageOf(groups, asked.Offset, limit)
	} else {
		found.tools, found.more = pageOf(tools, asked.Offset, limit)
	}
	if len(found.tools)+len(found.Groups) == 0 && asked.Offset > 0 {
		found.Note = pastTheEnd
	}
	a := c.answerWith(found)
	if found.more {
		asked.Offset += limit
		a.provenance.Next = appendJSON(nil, asked)
	}
	return a
}

// rank answers a query. Its finding has a note if the search was weak.
func (c *call) rank(ctx context.Context, tools []candidate, asked searchArguments) (found finding, err error) {
	documents, unranked := make([]*discovery.Document, len(tools)), make(map[string]int, len(tools))
	for i, t := range tools {
		if documents[i], err = t.Document(ctx); cmp.Or(err, ctx.Err()) != nil {
			return found, cmp.Or(err, ctx.Err())
		}
		unranked[t.Name()] = i
	}
	limit, weak := cmp.Or(asked.Limit, searchPage), false
	names, err := c.Ranker.Rank(ctx, discovery.Query{
		Text: asked.Query, Tools: documents, ReportWeak: func() { weak = true },
		Limit: min(asked.Offset, len(tools)) + limit + 1, // One more tells whether the results are complete.
	})
	if err != nil {
		return found, fmt.Errorf("the ranker failed: %w", err)
	}
	ranked := make([]candidate, len(names))
	for place, name := range names {
		i, ok := unranked[name]
		if !ok {
			return found, fmt.Errorf("the ranker returned %q twice, or was not given that tool", name)
		}
		delete(unranked, name)
		ranked[place] = tools[i]
	}
	switch {
	case len(ranked) == 0:
		found.Note = "No tool matches the query."
	case weak:
		found.Note = "The tools found match the query only weakly."
	}
	if found.Note != "" && asked.Group != "" {
		found.Note += " Only one group was searched; leave group out to search all."
	}
	found.tools, found.more = pageOf(ranked, asked.Offset, limit)
	return found, nil
}

// offer ends the note of a weak search with the way on.
func (f *finding) offer(groups []group) {
	f.Note += " Try other words, or pass the name of one of these groups as group, with no query, to see what it holds."
	var more bool
	if f.Groups, more = pageOf(groups, 0, offeredGroups); more {
		f.Note += fmt.Sprintf(" Call %s with no arguments for all %d groups.", discovery.SearchTools, len(groups))
	}
}

func (c *call) answerWith(found finding) *answer {
	matches := make([]match, len(found.tools))
	for i, t := range found.tools {
		matches[i] = match{Name: t.Name(), Description: oneLine(cmp.Or(t.compiled.Description, t.compiled.Title), maxSummary)}
	}
	a := &answer{envelope: appendJSON(newEnvelope(0), matches), provenance: c.provenance(gatewaySource)}
	if a.provenance.Completeness = "complete"; found.more {
		a.provenance.Completeness = "partial"
	}
	if found.Note != "" {
		a.beside = appendJSON(nil, found.advice)
	}
	return a
}

// pageOf returns up to limit items from offset on, and whether any follow them.
func pageOf[T any](items []T, offset, limit int) (page []T, more bool) {
	items = items[min(offset, len(items)):]
	return slices.Clip(items[:min(limit, len(items))]), len(items) > limit
}

// oneLine returns text on one line, and cut to at most so many characters.
func oneLine(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= most {
		return string(runes)
	}
	return strings.TrimSpace(string(runes[:most-1])) + "…"
}
