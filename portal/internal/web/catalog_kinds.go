package web

import (
	"cmp"
	"strconv"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func targetCollection() collection[mapping.Target] {
	return collection[mapping.Target]{
		collectionWords: collectionWords{
			Section: "targets", Title: "Targets", Noun: "target", Columns: []string{"URL or command", "Label", "Timeout", "Open to"},
			Lead:  "Where calls go. A toolset picks one for each of its mappings.",
			Empty: "A target is the base URL of an API or an MCP server, or a command that runs one. Every toolset needs at least one.",
		},
		of: (*toolset.Admin).Targets,
		cells: func(t mapping.Target) []string {
			return []string{t.Address(), t.Label, cmp.Or(time.Duration(t.Timeout), mapping.DefaultTimeout).String(), openTo(t.Admitted())}
		},
		settings: func(v *visit, t *mapping.Target) ([]setting, error) {
			t.Publishers = new(t.Admitted())
			return []setting{
				textSetting("url", "URL", &t.URL).example("https://api.example.com/v2").
					hint("Replaces the server in the API's description, base path included."),
				choiceSetting("command", "Command", &t.Command, "None", choices{Names: v.commands()}).
					hint("In place of a URL: a stdio MCP server, if the gateway's host offers any."),
				switchSetting("shared", "Callers share a process of the command, and whatever it remembers", &t.Shared),
				textSetting("label", "Label", &t.Label).hint("The source that results name. The default is the target's name."),
				durationSetting("timeout", "Timeout", &t.Timeout).example(mapping.DefaultTimeout.String()).hint("For a whole call, as in 10s or 2m."),
				durationSetting("maxTimeout", "Longest call", &t.MaxTimeout).example(mapping.DefaultMaxTimeout.String()).
					hint("For an MCP server, whose progress starts the timeout again."),
				numberSetting("maxConcurrent", "Most calls at once", &t.MaxConcurrent, "whole number").example(strconv.Itoa(mapping.DefaultMaxConcurrent)).
					hint("At each replica. Further calls wait briefly, and are then refused."),
				publishersSetting(t.Publishers, "Their publishers may send the target any request. What is already published keeps working."),
			}, nil
		},
	}
}

func authProfileCollection() collection[mapping.AuthProfile] {
	return collection[mapping.AuthProfile]{
		collectionWords: collectionWords{
			Section: "auth-profiles", Title: "Auth profiles", Noun: "auth profile", Columns: []string{"Type", "Sent to", "Open to"},
			Lead:  "The credentials that calls carry. A profile names its secrets, and never holds them.",
			Empty: "Add one for each API that needs a token, a key, a password or a certificate.",
		},
		of: (*toolset.Admin).AuthProfiles,
		cells: func(p mapping.AuthProfile) []string {
			return []string{authTypeLabel(p.Type), someOf(p.Targets), openTo(p.Publishers)}
		},
		settings: authProfileSettings,
		warnings: (*visit).secretWarnings,
	}
}

func authTypeLabel(t mapping.AuthType) string {
	return cmp.Or(map[mapping.AuthType]string{
		mapping.Bearer: "Bearer token", mapping.Basic: "Basic", mapping.APIKey: "API key", mapping.OAuth2: "OAuth 2 client credentials",
		mapping.MutualTLS: "Mutual TLS", mapping.WSSecurity: "WS-Security UsernameToken", mapping.SOAPHeaders: "SOAP headers",
		mapping.Env: "Environment variables of a command", mapping.TokenExchange: "OAuth 2 exchange of the caller's token", mapping.AuthorizationCode: "Each user's own account (OAuth 2)",
	}[t], string(t))
}

func authProfileSettings(v *visit, p *mapping.AuthProfile) ([]setting, error) {
	p.Type = cmp.Or(p.Type, mapping.Bearer)
	only := func(s setting, types ...mapping.AuthType) setting {
		for _, t := range types {
			s.For = append(s.For, string(t))
		}
		return s
	}
	oauth := []mapping.AuthType{mapping.OAuth2, mapping.TokenExchange, mapping.AuthorizationCode}
	targets := listSetting("targets", "Targets", &p.Targets).hint("The credential is sent to no others.")
	known, err := choicesOf(v, v.tenant(), (*toolset.Admin).Targets)
	targets.Widget, targets.Options, targets.Suggest = "ticks", control{}.Among(known.Names).Options, known.Suggest
	if !known.Any() {
		targets.Help = "There is no target yet. Add one first: a credential is tied to where it may be sent."
	}
	headers := textRowsSetting("headers", "HTTP headers", &p.Headers).example("Name of the secret").
		hint("A header's name, as in X-Subscription, and the name of the secret that fills it, not its value.")
	headers.RowPrefix = "headers"
	variables := textRowsSetting("env", "Environment variables", &p.Env).example("Name of the secret").
		hint("A variable's name, as in GITHUB_TOKEN, and the name of the secret that fills it.")
	variables.RowPrefix = "env"
	return []setting{
		offering(textSetting("type", "Type", &p.Type), mapping.AuthTypes(), authTypeLabel).hint("How the credential is presented."),
		only(textSetting("username", "User name", &p.Username), mapping.Basic, mapping.WSSecurity),
		only(textSetting("secret", "Name of the secret", &p.Secret).example("crm-token").hint("Its name under Secrets or in the gateway's own source, not its value."),
			mapping.Bearer, mapping.Basic, mapping.APIKey, mapping.OAuth2, mapping.TokenExchange, mapping.AuthorizationCode, mapping.WSSecurity),
		only(textSetting("header", "In the header", &p.Header).example("X-API-Key").hint("Fill one of header, query parameter and cookie."), mapping.APIKey),
		only(textSetting("query", "In the query parameter", &p.Query), mapping.APIKey),
		only(textSetting("cookie", "In the cookie", &p.Cookie), mapping.APIKey),
		only(textSetting("authUrl", "Authorization URL", &p.AuthURL).example("https://login.example.com/oauth/authorize").
			hint("Leave this and the token URL empty to discover both, from the issuer or from an MCP server."), mapping.AuthorizationCode),
		only(textSetting("tokenUrl", "Token URL", &p.TokenURL).example("https://login.example.com/oauth/token"), oauth...),
		only(textSetting("clientId", "Client ID", &p.ClientID), oauth...),
		only(v.redirectSetting(*p), mapping.AuthorizationCode),
		only(textSetting("issuer", "Issuer", &p.Issuer).example("https://login.example.com").hint("If set, the only authorization server that is dealt with."), mapping.AuthorizationCode),
		only(textSetting("audience", "Audience", &p.Audience).hint("Only if the issuer needs one."), oauth...),
		only(textSetting("resource", "Resource", &p.Resource).hint("The URI that the token is for, if the issuer needs one. For an MCP server the default is its URL."),
			oauth...),
		only(scopesSetting(&p.Scopes).hint("With spaces, commas or line breaks between them."), oauth...),
		only(switchSetting("digest", "Send the password as a digest", &p.Digest), mapping.WSSecurity),
		only(textRowsSetting("soapHeaders", "SOAP headers", &p.SOAPHeaders).example("Name of the secret").
			hint("A header block or a field of one, as in Login.password, and the name of the secret that fills it."), mapping.SOAPHeaders),
		only(variables, mapping.Env),

		targets.opens("Limits", "Where the credential may go, and who may use it."),
		publishersSetting(&p.Publishers, limitsAll),

		headers.opens("More credentials", "Optional with any type, for an API that needs a subscription key or the like as well."),

		textSetting("tls.certificate", "Secret with the client certificate", &p.TLS.Certificate).example("crm-cert").
			opens("TLS", "Optional with any type. Give the names of secrets that hold PEM text."),
		textSetting("tls.key", "Secret with the private key", &p.TLS.Key).example("crm-key"),
		textSetting("tls.ca", "Secret with the certificate authority", &p.TLS.CA).hint("If set, the only one that is trusted."),
	}, err
}

// limitsAll is the effect of the publishers of an auth profile or a mapping.
const limitsAll = "Their publishers may use it. Once you list any, its tools are blocked in all other toolsets."

func publishersSetting(field *[]string, effect string) setting {
	return wordsSetting("publishers", "Open to the toolsets", field).example("Admins only").hint("Names, or patterns such as docs-*. " + effect)
}

func openTo(publishers []string) string { return cmp.Or(someOf(publishers), "Admins") }

// commands returns the stdio servers that a target may name. Only an admin may know them.
func (v *visit) commands() []string {
	if !v.has(access.Admin) {
		return nil
	}
	return txn.Of(v.admin()).Commands.Names(v.tenant())
}
