package discovery

import "slices"

// An effect is what a tool does to its object, or what a query wants done.
type effect uint8

const (
	// anyEffect is that of a query or a tool that does not say.
	anyEffect effect = iota
	reads
	creates
	updates
	deletes
	// writes is a change of no known kind.
	writes
)

// What is left of the score of a tool that does not do what was asked.
const (
	// oppositeEffect is for a write where a read is wanted, and the reverse.
	oppositeEffect = 0.7
	// otherEffect is for a write of another kind.
	otherEffect = 0.8
)

// effectOfVerb knows the stems of the verbs with which APIs name their operations.
func effectOfVerb(term string) effect {
	switch term {
	case "get", "list", "read", "retriev", "fetch", "show", "describ", "search", "find", "query":
		return reads
	case "creat", "add", "post", "new", "insert", "upload":
		return creates
	case "updat", "modify", "patch", "put", "edit", "chang", "set", "replac":
		return updates
	case "delet", "del", "remov":
		return deletes
	}
	return anyEffect
}

// effectOf goes by a tool's hint, or else by the word that opens its summary, or else by the first verb in its name.
func effectOf(d *Document, name, summary []string) effect {
	if d.ReadOnly {
		return reads
	}
	all := slices.Concat(summary[:min(1, len(summary))], name)
	for i, word := range all {
		isNoun := i > 0 && vocabulary().stop[all[i-1]] // As in applyToList.
		if e := effectOfVerb(stem(word)); e != anyEffect && !isNoun {
			return e
		}
	}
	return anyEffect
}

// effectAsked returns that of a query's action, given the verbs that a tool may have for it.
func effectAsked(verbs []string) (asked effect) {
	for _, verb := range verbs {
		switch e := effectOfVerb(verb); {
		case e == anyEffect, e == asked, asked == reads:
		case asked == anyEffect:
			asked = e
		default:
			asked = writes
		}
	}
	if asked == anyEffect && !slices.Contains(verbs, "verify") && !slices.Contains(verbs, "watch") { // These may read or write.
		return writes
	}
	return asked
}

// verb returns the commonest word for the effect, by which a tool is found that names no verb.
func (e effect) verb() string {
	return [...]string{reads: "get", creates: "create", updates: "update", deletes: "delete", writes: ""}[e]
}

// fit returns the share of its score that a tool keeps, for a query that asks for e.
func (e effect) fit(tool effect) float64 {
	switch {
	case e == anyEffect || tool == anyEffect || e == tool:
		return 1
	case e == reads || tool == reads:
		return oppositeEffect
	case e == writes:
		return 1
	}
	return otherEffect
}
