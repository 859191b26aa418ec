package web

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// orphanIDs are those of the rows to clear, by tenant.
type orphanIDs map[string][]string

// clearTicked clears the rows that the list's form names.
func (v *visit) clearTicked() error {
	ticked := orphanIDs{}
	for _, value := range v.r.PostForm["orphan"] {
		tenant, id, _ := strings.Cut(value, "/")
		ticked[tenant] = append(ticked[tenant], id)
	}
	if len(ticked) == 0 {
		return v.listOverseen(attempt{form: v.refused(problem.List{{Message: "tick the orphans that are to be cleared"}})})
	}
	return v.clearOrphans(ticked)
}

// A clearOrphansForm asks whether to clear all the orphans that match the list's filters.
type clearOrphansForm struct {
	Count      int
	Publishers []gonePublisher
	// Back is the link to the list, and Action that of the form.
	Back, Action string
	// Confirmation is the action that clears these rows and no others. Renewed is set if the form had that of others.
	Confirmation string
	Renewed      bool
}

// Listed returns the publishers that the page has room for.
func (c clearOrphansForm) Listed() []gonePublisher {
	return c.Publishers[:min(len(c.Publishers), rowsPerPage)]
}

// A gonePublisher has left these tools as orphans.
type gonePublisher struct {
	Tenant, Name string
	Tools        []string
}

// clearAll says which rows it would clear, and does so once that is confirmed.
func (v *visit) clearAll() error {
	orphans, _, err := v.overseer().Tools(v.ctx(), oversight.Query{Search: v.field("search"), State: oversight.Orphan})
	if err != nil {
		return v.listOverseen(attempt{form: v.refused(err)})
	}
	orphans = slices.DeleteFunc(orphans, func(t oversight.Tool) bool { return !t.Is(oversight.State(v.field("state"))) })
	if len(orphans) == 0 {
		return v.listOverseen(attempt{form: v.refused(problem.List{{Message: "no orphan matches any more"}})})
	}
	ids := orphanIDs{}
	for _, t := range orphans {
		ids[t.Tenant] = append(ids[t.Tenant], t.ID)
	}
	if v.asks(confirmationOf(ids)) {
		return v.clearOrphans(ids)
	}
	v.asked = true
	return v.render(page{Template: "clear-orphans", Title: "Clear orphans?"}, clearOrphansForm{
		Count: len(orphans), Publishers: publishersOf(orphans), Back: v.oversightPage("oversight"), Action: v.oversightPage("oversight/clear-all"),
		Confirmation: confirmationOf(ids), Renewed: slices.ContainsFunc(v.r.PostForm["do"], isConfirmation),
	})
}

func publishersOf(orphans []oversight.Tool) (publishers []gonePublisher) {
	tools := map[string][]string{}
	for _, t := range orphans {
		key := t.Tenant + " " + t.Publisher.Name
		tools[key] = append(tools[key], t.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(tools)) {
		tenant, name, _ := strings.Cut(key, " ")
		publishers = append(publishers, gonePublisher{tenant, name, tools[key]})
	}
	return publishers
}

// clearOrphans takes one tenant after another, and stops at the first that refuses.
func (v *visit) clearOrphans(ids orphanIDs) error {
	var all int
	for _, tenant := range slices.Sorted(maps.Keys(ids)) {
		n, err := v.Gateway.Oversight(v.actor, tenant).ClearOrphans(v.ctx(), ids[tenant]...)
		if err != nil {
			done := fmt.Sprintf("Only %s could be cleared, and none in %s.", count(all, "row"), tenant)
			return v.listOverseen(attempt{v.refused(err), either(all > 0, done, "")})
		}
		all += n
	}
	return v.backToOversight(nil, allCleared)
}
