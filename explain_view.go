package mcpgov

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A ViewQuery selects a page of each of a [View]'s two lists.
type ViewQuery struct {
	// Toolset names the toolset or exposure whose own endpoint the caller uses, if it does.
	Toolset string
	// Search keeps the tools that have every one of its words in their name or
	// their publisher's, in any letter case.
	Search string
	// ToolsAfter and WithheldAfter are the cursors returned with the previous page.
	ToolsAfter, WithheldAfter string
	// Limit is the most tools to return in each list. Zero means no limit. With one, the
	// withheld tools of the publishers that the client is assigned come before the others.
	Limit int
}

// A ViewPage is one page of a [View], with the cursors of the next.
type ViewPage struct {
	View
	// Offered counts the Tools of all pages, whatever the search.
	Offered int `json:"offered"`
	// OfferedItems counts those of them that are prompts, resources or templates.
	OfferedItems int `json:"offeredItems,omitempty"`
	// NextTools and NextWithheld are the cursors of the next pages. Each is empty on its last.
	NextTools    string `json:"nextTools,omitempty"`
	NextWithheld string `json:"nextWithheld,omitempty"`
}

// ViewAs returns the tools and the prompt that a caller would get at the endpoint
// of one toolset or exposure, or of all if toolset is "", and why it would get no
// other. The caller is a client with claims, or a KeyID, which takes an admin.
//
// An admin and Security see every publisher, and a publisher those that it manages.
// A viewer is refused with [problem.ErrForbidden]. An unknown client, key or
// toolset is [problem.ErrNotFound], and blank claims are a [problem.List].
func (g *Gateway) ViewAs(ctx context.Context, actor access.Actor, caller access.Caller, toolset string) (*View, error) {
	page, err := g.ViewAsPage(ctx, actor, caller, ViewQuery{Toolset: toolset})
	if err != nil {
		return nil, err
	}
	return &page.View, nil
}

// ViewAsPage is [Gateway.ViewAs] in pages. Its work grows with the client's own
// tools, where a whole view's grows with the tenant's.
func (g *Gateway) ViewAsPage(ctx context.Context, actor access.Actor, caller access.Caller, query ViewQuery) (*ViewPage, error) {
	role := reviewerRole(actor)
	q, err := g.inquire(ctx, actor, role, caller, query.Toolset)
	if err != nil {
		return nil, err
	}
	e := explainer{ViewQuery: query, inquiry: q, words: txn.WordsOf(query.Search), sees: func(kind txn.Kind, name string) bool {
		return role == access.Security || txn.Manages(actor, caller.Tenant, kind, name)
	}}
	page := &ViewPage{View: View{Client: q.Caller.Client, Claims: q.Caller.Claims.Clone(), Refusal: refusalOf(q.Barred)}}
	var list []serve.ListedTool
	if q.View != nil {
		list = serve.Session{Pipeline: g.pipeline, View: q.View}.Tools()
		page.Prompt = promptOf(q.View, e.sees)
	}
	offers, items, withheld := e.sort(list)
	offers = append(offers, items...)
	page.Offered, page.OfferedItems = len(offers), len(items)
	if page.Tools, page.NextTools, err = e.offered(offers); err != nil {
		return nil, err
	}
	if page.Withheld, page.NextWithheld, err = e.withheld(withheld); err != nil {
		return nil, err
	}
	return page, nil
}

// An explainer makes the pages of a view.
type explainer struct {
	ViewQuery
	inquiry *catalog.Inquiry
	words   txn.Words
	sees    func(txn.Kind, string) bool
}

// An offer is a tool that the caller gets. Its entry is nil if it is not in tools/list.
type offer struct {
	catalog.Verdict
	entry *serve.ListedTool
}

// sort accounts for each entry of the caller's list, and then for each other tool of the client's publishers.
func (e explainer) sort(list []serve.ListedTool) (offers, items []offer, withheld []catalog.Verdict) {
	verdicts := slices.Collect(e.inquiry.Verdicts(true, ""))
	unlisted := make(map[string]int, len(verdicts))
	for i, v := range verdicts {
		if v.Stop == nil && v.Kind == "" {
			unlisted[v.Name] = i
		}
	}
	for j, listed := range list {
		i, published := unlisted[listed.Name]
		delete(unlisted, listed.Name)
		if !published {
			offers = append(offers, offer{catalog.Verdict{Name: listed.Name}, &list[j]})
		} else if e.sees(verdicts[i].PublisherKind, verdicts[i].Publisher) {
			offers = append(offers, offer{verdicts[i], &list[j]})
		}
	}
	for _, v := range verdicts {
		if _, isUnlisted := unlisted[v.Name]; v.Stop == nil && v.Kind == "" && !isUnlisted || !e.sees(v.PublisherKind, v.Publisher) {
			continue
		}
		if v.Stop == nil && v.Kind != "" {
			items = append(items, offer{Verdict: v})
			continue
		}
		if v.Stop == nil {
			c, _ := v.Tool.Compiled() // A tool that does not compile has been stopped.
			if c.Discovery == discovery.Search {
				offers = append(offers, offer{Verdict: v})
				continue
			}
			_, err := c.Entry()
			v.Stop = &catalog.Stop{Rule: catalog.RuleBroken, Reason: fmt.Sprintf("the tool cannot be listed: %v", err)}
		}
		withheld = append(withheld, v)
	}
	return offers, items, withheld
}

// offered returns a page of the offers. Its cursor counts those that it has passed.
func (e explainer) offered(offers []offer) ([]OfferedTool, string, error) {
	passed, err := strconv.Atoi(cmp.Or(e.ToolsAfter, "0"))
	if err != nil || passed < 0 {
		return nil, "", noCursor("toolsAfter")
	}
	page := txn.Pager[offer]{Limit: e.Limit}
	for i := passed; i < len(offers); i++ {
		if o := offers[i]; e.words.In(o.Name, o.Publisher) && !page.Add(strconv.Itoa(i+1), o) {
			break
		}
	}
	tools := make([]OfferedTool, len(page.Items))
	for i, o := range page.Items {
		if tools[i], err = o.tool(); err == nil && o.Tool != nil {
			tools[i].Approval, err = e.inquiry.View.PossibleApprovalRules(o.Tool)
		}
		if err != nil {
			return nil, "", err
		}
	}
	return tools, page.Next, nil
}

func (o offer) tool() (OfferedTool, error) {
	if o.entry == nil {
		c, _ := o.Tool.Compiled() // It has been compiled.
		tool := OfferedTool{Name: o.Name, Publisher: o.Publisher, Offer: OfferSearch, Title: c.Title, Description: c.Description, Kind: o.Kind}
		if o.Kind != "" {
			tool.Offer, tool.InputSchema = OfferListed, slices.Clone(c.Shape.Input())
		}
		return tool, nil
	}
	t, err := toolOf(*o.entry)
	tool := OfferedTool{Name: t.Name, Publisher: o.Publisher, Offer: OfferListed, Title: t.Title, Description: t.Description, InputSchema: t.InputSchema}
	if o.Tool == nil {
		tool.Offer = OfferMeta
	}
	return tool, err
}

// withheld returns a page of the client's own withheld tools, and then of all other
// publishers' tools. Its cursor is the last one's place in that order.
func (e explainer) withheld(own []catalog.Verdict) ([]WithheldTool, string, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(e.WithheldAfter)
	if err != nil {
		return nil, "", noCursor("withheldAfter")
	}
	after, page := string(decoded), txn.Pager[WithheldTool]{Limit: e.Limit, Items: []WithheldTool{}}
	add := func(part string, v catalog.Verdict) bool {
		if !e.words.In(v.Name, v.Publisher) || !e.sees(v.PublisherKind, v.Publisher) {
			return true
		}
		at := strings.Join([]string{part, v.Publisher, string(v.PublisherKind), v.Name, string(v.Kind)}, " ")
		refusal := *refusalOf(v.Stop)
		if rest, ok := strings.CutPrefix(refusal.Reason, "the tool"); ok {
			refusal.Reason = "the " + v.Kind.Noun() + rest
		}
		return at <= after || page.Add(at, WithheldTool{v.Name, v.Publisher, refusal, v.Kind})
	}
	const assigned, other = "assigned", "other"
	if !slices.ContainsFunc(own, func(v catalog.Verdict) bool { return !add(assigned, v) }) {
		var from string
		if rest, ok := strings.CutPrefix(after, other+" "); ok {
			from, _, _ = strings.Cut(rest, " ")
		}
		for v := range e.inquiry.Verdicts(false, from) {
			if !add(other, v) {
				break
			}
		}
	}
	if e.Limit == 0 {
		slices.SortStableFunc(page.Items, func(a, b WithheldTool) int { return cmp.Compare(a.Publisher, b.Publisher) })
	}
	return page.Items, base64.RawURLEncoding.EncodeToString([]byte(page.Next)), nil
}

func noCursor(path string) error {
	return problem.List{{Path: path, Message: "is not a cursor that this list returned"}}
}

func promptOf(view *catalog.View, sees func(txn.Kind, string) bool) string {
	var sections []prompt.Section
	for _, section := range view.Sections() {
		if sees(txn.Toolset, section.Name) {
			sections = append(sections, section.Section)
		}
	}
	return prompt.Combine(sections)
}
