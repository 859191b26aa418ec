package discovery

import (
	"cmp"
	"hash/crc32"
	"math"
	"slices"
	"strings"
)

// The parts of a document, which are weighed apart.
const (
	// inName is the name and the keywords.
	inName = iota
	// inSummary is the title, the first sentence of the description, and the tags.
	inSummary
	// inDescription is the rest of the description.
	inDescription
	// inSchemas is the fields and the details.
	inSchemas
	parts
)

// Besides stems, an index holds two kinds of term under a prefix that no word has.
const (
	// plural marks a plural as it is written, which tells listPets from getPet.
	plural = "="
	// initials marks the first letters of two to four words in a row.
	initials = "^"
)

// maxDetails is the most terms that are taken from a document's details.
const maxDetails = 300

// An index holds the terms of one document. Nothing in it depends on another
// document, so one index serves every caller, whatever else each may see.
type index struct {
	// entries are in the order of their hashes.
	entries []entry
	length  [parts]float64
	// labels each say what the tool is: the terms of its name, of its summary, and of each keyword.
	labels [][]string
	effect effect
}

// An entry counts a term in each part. A hash stands for the term, which keeps it to eight bytes.
type entry struct {
	hash   uint32
	counts [parts]uint8
}

func hashOf(term string) uint32 { return crc32.ChecksumIEEE([]byte(term)) }

func (d *Document) indexed() *index {
	d.once.Do(func() { d.index = newIndex(d) })
	return &d.index
}

func newIndex(d *Document) index {
	description := strings.TrimSpace(d.Description)
	sentence := firstSentence(description)
	summary := words(d.Title + " " + sentence)
	name := separate(words(d.Name), summary)
	x := index{labels: [][]string{terms(name), terms(words(cmp.Or(d.Title, sentence)))}, effect: effectOf(d, name, summary)}

	counts := termCounts{}
	for part, found := range [parts][]string{
		inName:        terms(name),
		inSummary:     distinct(terms(slices.Concat(summary, words(strings.Join(d.Tags, " "))))),
		inDescription: terms(words(description[len(sentence):])),
		inSchemas:     append(distinct(terms(words(strings.Join(d.Fields, " ")))), d.detailTerms()...),
	} {
		x.length[part] = float64(len(found))
		counts.add(part, found)
	}
	counts.addForms(inName, name)
	counts.addForms(inSummary, summary)
	for _, keyword := range d.Keywords.List() { // They add no length, and so cost the name nothing.
		written := words(keyword)
		x.labels = append(x.labels, terms(written))
		counts.add(inName, terms(written))
		counts.addForms(inName, written)
	}
	hasVerb := slices.ContainsFunc(slices.Concat(x.labels[:2]...), func(term string) bool { return effectOfVerb(term) != anyEffect })
	if verb := x.effect.verb(); verb != "" && !hasVerb {
		counts.note(inName, stem(verb))
	}

	x.entries = make([]entry, 0, len(counts))
	for hash, in := range counts {
		x.entries = append(x.entries, entry{hash, in})
	}
	slices.SortFunc(x.entries, func(a, b entry) int { return cmp.Compare(a.hash, b.hash) })
	return x
}

// detailTerms returns, once each, the terms of the first sentence of each detail.
func (d *Document) detailTerms() (found []string) {
	if d.Details == nil {
		return nil
	}
	seen := map[string]bool{}
	for detail := range d.Details {
		for _, term := range terms(words(firstSentence(strings.TrimSpace(detail)))) {
			if len(found) == maxDetails {
				return found
			}
			if !seen[term] {
				seen[term], found = true, append(found, term)
			}
		}
	}
	return found
}

func firstSentence(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	return sentence
}

func distinct(terms []string) []string { return slices.Compact(slices.Sorted(slices.Values(terms))) }

// separate splits each word of a name that is wholly made of known ones, as
// "getuserlimit" is if the description says "Get a user's limit".
func separate(name, known []string) (separated []string) {
	for _, word := range name {
		var pieces []string
		rest := word
		for rest != "" {
			longest := ""
			for _, k := range known {
				if len(k) > max(len(longest), 2) && strings.HasPrefix(rest, k) {
					longest = k
				}
			}
			if longest == "" {
				pieces = []string{word}
				break
			}
			pieces, rest = append(pieces, longest), rest[len(longest):]
		}
		separated = append(separated, pieces...)
	}
	return separated
}

// termCounts are the entries of an index that is being made, by hash.
type termCounts map[uint32][parts]uint8

func (c termCounts) add(part int, terms []string) {
	for _, term := range terms {
		hash := hashOf(term)
		if counts := c[hash]; counts[part] < math.MaxUint8 {
			counts[part]++
			c[hash] = counts
		}
	}
}

// note adds a term to a part that does not have it.
func (c termCounts) note(part int, term string) {
	if c[hashOf(term)][part] == 0 {
		c.add(part, []string{term})
	}
}

// addForms adds the other ways in which a query may write the words of a part: in
// the plural, with neighbours run together, and by their initials.
func (c termCounts) addForms(part int, words []string) {
	for i, word := range words {
		if isPlural(word) {
			c.note(part, plural+word)
		}
		if i > 0 && part == inName {
			c.note(part, stem(words[i-1]+word))
		}
	}
	const mostInitials = 4
	stems := terms(words)
	for i, term := range stems {
		if i > 0 {
			c.note(part, stems[i-1]+term)
		}
		letters := term[:1]
		for j := i - 1; j >= 0 && j > i-mostInitials; j-- {
			letters = stems[j][:1] + letters
			c.note(inSummary, initials+letters)
		}
	}
}
