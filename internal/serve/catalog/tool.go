package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/mcpapp"
	"github.com/mcpgov/mcpgov/internal/shape/validate"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/function"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var errNoFunction = errors.New("this replica does not have the tool's function")

// A Tool is a registry row with all that serving it takes. The costly parts are
// made on first use.
type Tool struct {
	inputs
	tenant *tenant
	// policies are the IDs of those in force. Either may be empty.
	policies [2]string
	// address is nil unless it is a resource or a template.
	address *address

	broken error
	once   sync.Once
	// needsClaims spares a list the look at the shape of each tool that needs none.
	needsClaims bool
	compiled    Compiled

	validator    lazy[*shape.Validator]
	shadows      lazy[[]string]
	requestBasis lazy[string]
	offline      atomic.Pointer[offlineVerdict]

	document lazy[*discovery.Document]
	// earlier is the document of a tool that this one replaces, and has the schemas of. It may be nil.
	earlier *discovery.Document
}

// Compiled is what listing and calling a tool need.
type Compiled struct {
	toolset.Settings
	Shape *shape.Shape
	// Origin is what provenance calls the source of a result.
	Origin     string
	MaxCapture int
	Hints      mapping.Hints
	// Complete reports that the mapping declares every result complete.
	Complete bool
	// OutputSchema reports that the tool is listed with one.
	OutputSchema bool
	Route        *source.Route
	// App is nil unless the tool has a part in an MCP App.
	App *mcpapp.App

	tool     *Tool
	endpoint *mapping.Endpoint
	secrets  lazy[[]string]
	optional atomic.Pointer[extras]
}

// extras are the parts of a tool that an ordinary call does not need.
type extras struct {
	entry  lazy[[]byte]
	digest lazy[string]
	output lazy[*validate.Schema]
}

func (c *Compiled) extras() *extras {
	if c.optional.Load() == nil {
		c.optional.CompareAndSwap(nil, new(extras))
	}
	return c.optional.Load()
}

func newTool(t *tenant, in inputs) *Tool {
	return &Tool{inputs: in, tenant: t, policies: in.row.Value.Policies(), address: newAddress(in.row.Value.Kind, in.row.Name)}
}

// ID returns the tool's UUID.
func (t *Tool) ID() string { return t.row.ID }

// Name returns the name by which clients list and call the tool.
func (t *Tool) Name() string { return t.listedName }

// RegisteredName returns the name on the tool's row. It differs from Name while
// the tool is listed by its UUID.
func (t *Tool) RegisteredName() string { return t.row.Name }

// PublisherID returns the ID of the tool's toolset or exposure.
func (t *Tool) PublisherID() string { return t.row.Value.Publisher.ID }

// Compiled returns the tool ready to serve, or why it cannot be served.
func (t *Tool) Compiled() (*Compiled, error) {
	t.once.Do(func() {
		defer func() {
			if r := recover(); r != nil {
				t.broken = fmt.Errorf("compiling the tool panicked: %v", r)
			}
			t.broken = deny(RuleBroken, t.broken)
			if t.broken != nil && !errors.Is(t.broken, errNoFunction) {
				t.tenant.catalog.Logger.Warn("mcpgov: a tool cannot be served", "tenant", t.tenant.name, "tool", t.row.Name, "reason", t.broken)
			}
		}()
		if t.exposure != nil {
			t.broken = cmp.Or(t.row.CheckKnown(txn.Tool), t.exposure.CheckKnown(txn.Exposure), t.compileFunction())
		} else {
			t.broken = t.compileEndpoint()
		}
		if t.broken == nil {
			t.broken = t.compileKind()
		}
		t.compiled.OutputSchema = t.compiled.OutputSchema && t.broken == nil && listsOutput(t.compiled.Discovery, t.compiled.Shape)
		t.compiled.tool = t
		t.needsClaims = t.broken == nil && t.compiled.Shape.CheckClaims(nil) != nil
	})
	if t.broken != nil {
		return nil, t.broken
	}
	return &t.compiled, nil
}

// compileKind ends the compiling with what depends on the tool's kind.
func (t *Tool) compileKind() error {
	c := &t.compiled
	switch kind := t.Kind(); {
	case kind != c.endpoint.Kind:
		return toolrows.ErrIncomplete
	case kind == "":
		c.useApp()
	case kind == mapping.Template && t.Template() == nil:
		return errors.New("its URI template is malformed")
	default: // These settings are for what a model is shown of a tool.
		c.Discovery, c.OutputSchema, c.ResultLimit = discovery.Full, false, 0
	}
	return nil
}

// Digest returns the digest of the tool's full schema.
func (c *Compiled) Digest() string {
	return c.extras().digest.get(func() string { return discovery.Digest(c.Shape.Input()) })
}

// SecretFields returns the fields that are secret by their schema, or by a source
// name that a rename conceals.
func (c *Compiled) SecretFields() []string {
	return c.secrets.get(func() []string { return c.Shape.Secrets(c.tool.tenant.catalog.Secret) })
}

// Validator returns the validator of the arguments of a tool that compiled.
func (t *Tool) Validator() (*shape.Validator, error) {
	return t.validator.try(t.compiled.Shape.Validator)
}

func (t *Tool) compileFunction() (err error) {
	f, e := t.function, t.exposure.Value
	if f == nil {
		return errNoFunction
	}
	t.compiled = Compiled{
		Settings: toolset.Settings{
			Title: f.Title, Description: f.Description, Keywords: f.Keywords,
			Discovery: cmp.Or(e.Discovery, discovery.Full), PayloadLog: e.PayloadLog.Enabled, RateLimit: e.RateLimit, ResultLimit: e.ResultLimit,
		},
		Hints: f.EffectiveHints(), Origin: cmp.Or(e.Label, e.Name),
		Route:      &source.Route{Source: function.New(f), Tenant: t.tenant.name, Hints: f.EffectiveHints(), Relayed: ^source.Capabilities(0)},
		MaxCapture: cmp.Or(e.PayloadLog.MaxBytes, payloadlog.DefaultMaxBytes), OutputSchema: e.OutputSchema,
		endpoint: function.Endpoint(f),
	}
	t.compiled.Shape, err = publish.FunctionShape(f.Definitions, f.Input, f.Output)
	return err
}

func (t *Tool) compileEndpoint() error {
	row := t.row.Value
	if t.toolset == nil || t.mapping == nil || t.library == nil {
		return toolrows.ErrIncomplete
	}
	set, endpoint := t.toolset.Value, t.library.Endpoint(row.Endpoint)
	if endpoint == nil {
		return toolrows.ErrIncomplete
	}
	parts := toolrows.Parts{
		Row: t.row, Toolset: set.Name, Unknown: t.toolset.Unknown, Target: t.target, Profile: t.profile, API: t.library.stored,
		Binding: slices.IndexFunc(set.Mappings, func(b toolset.Binding) bool { return b.Mapping == row.Mapping }),
		Mapping: &txn.Object[mapping.Mapping]{Name: t.mapping.Name, Value: t.mapping.Value.Mapping, Unknown: t.mapping.Unknown},
	}
	if _, err := parts.Check(); err != nil {
		return err
	}
	rules, err := t.mapping.Value.rules(row.Endpoint)
	if err != nil {
		return err
	}
	if err := t.library.Source(endpoint).Check(rules); err != nil {
		return err
	}
	kept := t.library.kept(endpoint)
	route := &source.Route{
		Source: t.library.Source(kept), Tenant: t.tenant.name, Target: &t.target.Value, ReachesAnother: t.reachesAnother,
		ContentType: rules.ContentType, Correlation: set.Correlation, Hints: t.library.Hints(endpoint, rules),
		Relayed: source.Relayed(t.mapping.Value.Relay), URLs: &t.library.urls,
	}
	if t.profile != nil {
		route.Auth = &t.profile.Value
	}
	t.compiled = Compiled{
		Settings: set.Effective(set.Mappings[parts.Binding].Overrides[row.Endpoint], rules, *endpoint),
		Hints:    route.Hints, Origin: cmp.Or(t.target.Value.Label, t.target.Name), Complete: rules.Provenance.Complete, Route: route,
		MaxCapture: cmp.Or(set.PayloadLog.MaxBytes, payloadlog.DefaultMaxBytes), OutputSchema: set.OutputSchema, endpoint: kept,
	}
	s, err := t.library.Shape(endpoint, rules, route.Auth, set.Correlation)
	if err == nil {
		t.compiled.Shape = s.Hiding(t.mapping.Value.Hide)
	}
	return err
}
