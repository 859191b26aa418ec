package registry

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/cut"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An Exposure publishes the host's own Go functions as tools, prompts and resources, under their own names.
type Exposure struct {
	Name string `json:"name"`
	// Label is the source that a result's provenance names. The default is Name.
	Label string `json:"label,omitempty"`
	// Active, when false, publishes nothing. Saving nil keeps the stored value,
	// and makes a new exposure active.
	Active *bool `json:"active,omitempty"`
	// Clients names the client applications that may use the tools.
	Clients []string `json:"clients,omitempty"`
	// Policy names the policy of each tool that has none of its own.
	Policy     string            `json:"policy,omitempty"`
	Discovery  discovery.Mode    `json:"discovery,omitempty"`
	PayloadLog payloadlog.Config `json:"payloadLog,omitzero"`
	// OutputSchema lists each tool with the schema of its result.
	OutputSchema bool `json:"outputSchema,omitempty"`
	// RateLimit bounds the calls of each tool, by all clients together.
	RateLimit clientapp.RateLimit `json:"rateLimit,omitzero"`
	// ResultLimit is the most tokens in a result, as for a toolset. Zero means no limit.
	ResultLimit int `json:"resultLimit,omitzero"`

	// Functions maps the key of each exposed function to its tool's name. It is
	// set by [Admin.Expose], and ignored in what is saved.
	Functions map[string]string `json:"functions,omitempty"`
	// Kinds has the kind of each of those that is no tool, and is set likewise.
	Kinds map[string]mapping.Kind `json:"kinds,omitempty"`
	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// Validate returns a [problem.List] of everything wrong with the exposure.
func (e Exposure) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(e.Name))
	problems.Add("discovery", e.Discovery.Validate())
	problems.Add("payloadLog", e.PayloadLog.Validate())
	problems.Add("rateLimit", e.RateLimit.Validate())
	problems.Add("resultLimit", cut.CheckLimit(e.ResultLimit))
	return problems.Err()
}

// Expose saves the exposure's settings, whole, and registers the functions. Those
// it only adds and updates: a function that is left out stays registered, so replicas of two
// releases can run side by side, and each serves the functions that it has.
//
// This only registers them. To serve them too, use the gateway's Expose.
func (a *Admin) Expose(ctx context.Context, e Exposure, functions ...Function) (Exposure, error) {
	return txn.Write(ctx, a.scope, access.Publisher, func(tx *txn.Tx) (Exposure, error) {
		stored, err := exposures().Find(tx, e.Name)
		if txn.Failed(err) {
			return Exposure{}, err
		}
		e.Functions = map[string]string{}
		maps.Copy(e.Functions, stored.Value.Functions)
		e.Kinds = map[string]mapping.Kind{}
		maps.Copy(e.Kinds, stored.Value.Kinds)
		for _, f := range functions {
			e.Functions[f.Key], e.Kinds[f.Key] = f.Name, f.Kind
		}
		spec := exposures()
		spec.Prepare = func(tx *txn.Tx, d *txn.Draft[Exposure]) error { return prepareExposure(tx, d, functions...) }
		d, err := spec.Draft(tx, e.Name, e, txn.Upsert)
		if err != nil {
			return Exposure{}, err
		}
		d.Problems.Add("functions", validFunctions(functions))
		if err := spec.Commit(tx, d); err != nil {
			return Exposure{}, err
		}
		return exposures().Read(tx, e.Name)
	})
}

// Withdraw deactivates the tool of one function. Exposing the function again
// brings it back, with its rules.
func (a *Admin) Withdraw(ctx context.Context, exposure, functionKey string) error {
	return a.scope.Update(ctx, access.Publisher, func(tx *txn.Tx) error {
		if err := tx.RequireManages(txn.Exposure, exposure); err != nil {
			return err
		}
		e, err := exposures().Read(tx, exposure)
		if err != nil {
			return err
		}
		if _, ok := e.Functions[functionKey]; !ok {
			return txn.NotFound("function", functionKey)
		}
		delete(e.Functions, functionKey)
		_, err = exposures().Save(tx, exposure, e, txn.MustExist)
		return err
	})
}

// Exposures returns a page of the tenant's exposures in name order, and the
// cursor of the next page, which is empty on the last.
func (a *Admin) Exposures(ctx context.Context, page store.Page) (items []Exposure, next string, err error) {
	err = a.scope.View(ctx, access.Viewer, func(tx *txn.Tx) error {
		items, next, err = exposures().List(tx, nil, page)
		return err
	})
	return items, next, err
}

// DeleteExposure deletes an exposure. Its rows stay, as orphans.
func (a *Admin) DeleteExposure(ctx context.Context, name string) error {
	return a.scope.Update(ctx, access.Publisher, func(tx *txn.Tx) error {
		return exposures().Remove(tx, name, 0)
	})
}

func exposures() txn.Spec[Exposure] {
	return txn.Spec[Exposure]{
		Table:    txn.Table[Exposure]{Kind: txn.Exposure},
		Identity: func(e *Exposure) (*string, *int64) { return &e.Name, &e.Version },
		Unknown:  func(e *Exposure) *string { return &e.Unknown },
		Validate: Exposure.Validate,
		Refs: func(e *Exposure) []txn.Ref {
			return append(txn.Each(txn.Client, "clients", e.Clients), txn.Ref{Kind: txn.Policy, Path: "policy", Field: &e.Policy})
		},
		Prepare: func(tx *txn.Tx, d *txn.Draft[Exposure]) error { return prepareExposure(tx, d) },
		Release: func(tx *txn.Tx, o txn.Object[Exposure]) error {
			return cmp.Or(toolrows.Sync(tx, "", asPublisher(o)), toolrows.DeleteSignatures(tx, o.ID))
		},
	}
}

func prepareExposure(tx *txn.Tx, d *txn.Draft[Exposure], exposing ...Function) error {
	d.Value.Active = cmp.Or(d.Value.Active, d.Previous.Value.Active, new(true))
	d.Problems.Add("", tx.CheckState(d.Value.RateLimit, d.Value.ResultLimit))
	maps.DeleteFunc(d.Value.Kinds, func(key string, kind mapping.Kind) bool { return kind == "" || d.Value.Functions[key] == "" })
	publisher := asPublisher(d.Object)
	publisher.Signatures = toolrows.Signatures{}
	for _, f := range exposing {
		if f.err == nil {
			publisher.Signatures[f.Key] = toolrows.Signature{Input: f.Input, Definitions: f.Definitions}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(d.Value.Functions)) {
		publisher.Entries = append(publisher.Entries, toolrows.Entry{
			Origin:   toolrows.Origin{Endpoint: key},
			Binding:  toolrows.Binding{Kind: d.Value.Kinds[key], Operation: operation.Function(key), Defaults: toolrows.AccessRules{Policy: d.Value.Policy}},
			Name:     d.Value.Functions[key],
			Included: true,
			Paths:    toolrows.Paths{Name: fmt.Sprintf("functions.%s.name", key), Policy: "functions." + key, DefaultPolicy: "policy"},
		})
	}
	plan, err := toolrows.NewPlan(tx, publisher)
	if err != nil {
		return err
	}
	d.Then = func() error { return cmp.Or(plan.Apply(tx), toolrows.PutSignatures(tx, d.ID, publisher.Signatures)) }
	return plan.Check(tx, &d.Problems)
}

func asPublisher(o txn.Object[Exposure]) toolrows.Publisher {
	return toolrows.Publisher{Owner: txn.Owner{Kind: txn.Exposure, ID: o.ID}, Name: o.Name, Active: o.Value.Active != nil && *o.Value.Active}
}
