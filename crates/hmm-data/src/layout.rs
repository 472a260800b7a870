//! Decides which column plays which part, and walks the data rows.

use super::cell::{Key, fold};
use super::covariate::{self, Planned};
use super::error::{listed, misuse, quoted, refuse};
use super::header::{Header, Naming};
use super::table_row::{Numbering, TableRow};
use super::{ColumnRange, DataOptions, FamilyChoice, Request, Result, Schema, Trials, ValueColumn};
use super::{Message, TableError, limits, suspects};

/// The name of a channel whose column has none.
pub(super) const UNNAMED: &str = "value";

/// A kind of table. The rules need no more of it than names and rows.
pub(super) trait Source {
    type Row: TableRow;
    const NUMBERING: Numbering;

    /// The names of the columns, and the options [with a model's columns](with_model_columns).
    fn header(&self, request: Request) -> Result<(Header, DataOptions)>;

    /// Visits each row of data, of which there must be some.
    fn each_row(&self, plan: &Plan, visit: impl FnMut(&Self::Row) -> Result<()>) -> Result<()>;

    /// Whether semicolons separate the cells, which hints at decimal commas.
    fn has_semicolons(&self) -> bool {
        false
    }
}

/// A column of observations.
pub(super) struct ValueSource {
    pub column: usize,
    pub name: String,
    pub family: Option<FamilyChoice>,
}

pub(super) enum Values {
    Long(Vec<ValueSource>),
    /// The columns in order of time, or `None` for whole rows.
    Wide(Option<Vec<usize>>),
}

pub(super) struct Plan {
    pub header: Header,
    pub values: Values,
    pub id: Option<usize>,
    pub time: Option<usize>,
    pub weight: Option<usize>,
    pub trials: Option<usize>,
    pub covariates: Vec<Planned>,
    pub semicolons: bool,
    pub numbering: Numbering,
}

impl Plan {
    pub fn new<S: Source>(source: &S, request: Request) -> Result<Self> {
        let (header, options) = source.header(request)?;
        let options = &options;
        if !header.is_named() && !options.no_header && options.wide.is_some() {
            refuse!(
                "`wide` takes column names, and the first row does not look like names; use \
                 `header` if it is, or `no_header` to name the columns 1 to {}",
                header.names.len()
            );
        }
        let find = |name: Option<&String>| name.map(|name| header.find(name)).transpose();
        let trials = match &options.trials {
            Some(Trials::Column(name)) => Some(name),
            _ => None,
        };
        let (id, time) = (find(options.id.as_ref())?, find(options.time.as_ref())?);
        let (weight, trials) = (find(options.weight.as_ref())?, find(trials)?);
        let mut values = values(&header, options, request)?;
        if let Some(schema) = request.schema {
            match_model(&mut values, schema)?;
        }
        let (semicolons, numbering) = (source.has_semicolons(), S::NUMBERING);
        let covariates = covariate::plan(&header, time, request)?;
        let plan =
            Self { header, values, id, time, weight, trials, covariates, semicolons, numbering };
        plan.check_one_part_each()?;
        plan.check_covariates_are_apart()?;
        Ok(plan)
    }

    fn value_columns(&self) -> Vec<usize> {
        match &self.values {
            Values::Long(sources) => sources.iter().map(|source| source.column).collect(),
            Values::Wide(columns) => columns.clone().unwrap_or_default(),
        }
    }

    fn check_one_part_each(&self) -> Result<()> {
        let mut columns = self.value_columns();
        columns.extend([self.id, self.time, self.weight, self.trials].into_iter().flatten());
        columns.sort_unstable();
        if let Some(pair) = columns.windows(2).find(|pair| pair[0] == pair[1]) {
            misuse!("column {} is used twice by the data options", quoted(self.name(pair[0])));
        }
        Ok(())
    }

    fn check_covariates_are_apart(&self) -> Result<()> {
        let (values, takes_all) = (self.value_columns(), matches!(self.values, Values::Wide(None)));
        let mut columns = self.covariates.iter().filter_map(|covariate| covariate.column);
        if let Some(column) = columns.find(|column| takes_all || values.contains(column)) {
            misuse!(
                "column {} holds observations, so it cannot be a covariate too; for a channel's own \
                 past values, use `lags`",
                quoted(self.name(column))
            );
        }
        Ok(())
    }

    pub fn name(&self, column: usize) -> &str {
        &self.header.names[column]
    }

    /// What was skipped or left unused that the user may not expect.
    pub fn notes(&self, request: Request) -> Vec<String> {
        let mut notes = Vec::new();
        if self.header.titles > 0 {
            notes.push(format!("Title rows skipped above the table: {}.", self.header.titles));
        }
        if request.is_future {
            return notes;
        }
        let (long, used) = (matches!(self.values, Values::Long(_)), self.value_columns());
        let unused = |names| likely(&self.header, names).filter(|at| long && !used.contains(at));
        if let (None, Some(column)) = (self.id, unused(ID_NAMES)) {
            let name = quoted(self.name(column));
            notes.push(format!(
                "All rows form one series. If {name} tells sequences apart, use --id."
            ));
        }
        if let (None, Some(column)) = (self.time, unused(TIME_NAMES)) {
            let name = quoted(self.name(column));
            notes.push(format!(
                "Rows are in file order. To sort by {name} and find gaps, use --time."
            ));
        }
        notes
    }

    /// Visits each data row, and refuses a row of totals.
    pub fn scan<S: Source>(
        &self,
        source: &S,
        options: &DataOptions,
        mut visit: impl FnMut(&S::Row) -> Result<()>,
    ) -> Result<()> {
        let (mut totals, mut count) = (suspects::TotalsLabels::default(), 0);
        source.each_row(self, |row| {
            if !options.as_is {
                totals.watch(row, self.id)?;
            }
            count += 1;
            limits::check_steps(count)?;
            visit(row)
        })?;
        totals.finish()
    }
}

const ID_NAMES: &[&str] = &["id", "subject", "series", "sequence", "participant", "person"];
const TIME_NAMES: &[&str] = &["time", "date", "year", "wave", "day", "t", "age"];

fn likely(header: &Header, names: &[&str]) -> Option<usize> {
    let header = Some(header).filter(|header| header.is_named())?;
    names.iter().find_map(|name| header.names.iter().position(|other| fold(other) == *name))
}

/// With no layout given, a model's channels pick their columns, and `id` and `time` with them.
/// `header_where` finds a header that passes a test.
pub(super) fn with_model_columns(
    request: Request,
    header_where: impl FnOnce(&dyn Fn(&Header) -> bool) -> Option<Header>,
) -> DataOptions {
    let mut options = request.options.clone();
    if let Some(Schema { channels, covariates, .. }) = request.schema
        && options.values.is_empty()
        && options.wide.is_none()
    {
        let mut names: Vec<&str> = channels.iter().map(|channel| &channel.name[..]).collect();
        if request.is_design() {
            names.extend(covariates.iter().filter_map(|covariate| covariate.column()));
        }
        let header = header_where(&|header| names.iter().all(|name| header.has(name)));
        if header.is_some() || channels.len() > 1 {
            let names = channels.iter().map(|channel| channel.name.clone());
            options.values = names.map(|name| ValueColumn { name, family: None }).collect();
        }
        let spare = |name: &str| {
            let free = channels.iter().all(|channel| fold(&channel.name) != name);
            (free && header.as_ref().is_some_and(|header| header.has(name))).then(|| name.into())
        };
        if request.is_future {
            let is_there = |name: &String| header.as_ref().is_some_and(|header| header.has(name));
            (options.id, options.time) =
                (options.id.filter(is_there), options.time.filter(is_there));
        } else {
            options.time = options.time.or(spare("time"));
        }
        options.id = options.id.or(spare("id"));
    }
    options
}

fn values(header: &Header, options: &DataOptions, request: Request) -> Result<Values> {
    let source = |column: usize, family| {
        let unnamed = !header.is_named() && options.values.len() < 2;
        let name = if unnamed { UNNAMED.into() } else { header.names[column].clone() };
        ValueSource { column, name, family }
    };
    if let Some(range) = &options.wide {
        let found = range.readings().find(|(first, last)| header.has(first) && header.has(last));
        let (first, last) = found.or(range.readings().next()).unwrap_or_default();
        let (first, last) = (header.find(first)?, header.find(last)?);
        let columns =
            if first <= last { (first..=last).collect() } else { (last..=first).rev().collect() };
        return Ok(Values::Wide(Some(columns)));
    }
    let plain = options.id.is_none() && options.time.is_none() && options.weight.is_none();
    match &options.values[..] {
        [] if request.is_design() => Ok(Values::Long(Vec::new())),
        [] if header.names.len() == 1 => Ok(Values::Long(vec![source(0, None)])),
        [] if !header.is_named() && plain => Ok(Values::Wide(None)),
        [] => Err(TableError::Data(ask_for_layout(header, request))),
        values => {
            let find = |value: &ValueColumn| Ok(source(header.find(&value.name)?, value.family));
            values.iter().map(find).collect::<Result<_>>().map(Values::Long)
        }
    }
}

fn ask_for_layout(header: &Header, request: Request) -> Message {
    let (options, names) = (request.options, &header.names);
    let part = |given: &Option<String>, usual| {
        given.clone().or_else(|| likely(header, usual).map(|column| names[column].clone()))
    };
    let (id, time) = (part(&options.id, ID_NAMES), part(&options.time, TIME_NAMES));
    let taken: Vec<usize> = [&id, &time, &options.weight]
        .into_iter()
        .flatten()
        .flat_map(|n| header.matches(n))
        .collect();
    let free = (0..names.len()).filter(|at| !taken.contains(at) && !names[*at].is_empty());
    let free: Vec<&str> = free.map(|column| names[column].as_str()).collect();
    // The longest run of names that differ only in their digits, such as t1, t2, t3.
    let stem = |name: &str| name.replace(|sign: char| sign.is_ascii_digit(), "");
    let numbered = free.chunk_by(|a, b| stem(a) == stem(b)).max_by_key(|run| run.len());
    let first = free.first().copied().unwrap_or("COL");
    let question =
        format!("say which columns hold the observations. The columns are {}.", listed(names));
    let long = request.suggest("For one observation a row", |options| {
        options.values = vec![ValueColumn { name: first.into(), family: None }];
        (options.id, options.time) = (id, time);
    });
    let mut message = Message::from(question).then(long);
    if let Some([first, .., last]) = numbered {
        message = message.then(request.suggest("For one sequence a row", |options| {
            options.wide = Some(ColumnRange(format!("{first}..{last}")));
            (options.time, options.no_header) = (None, !header.is_named());
        }));
    } else if free.len() > 1 {
        let wide = "\nFor one sequence a row, name its columns with `wide FIRST..LAST`.";
        message = message.then(Message::marked(wide));
    }
    if let Naming::Line(line) = header.naming {
        let headerless = format!("\nIf line {line} is data, use `no_header`.");
        message = message.then(Message::marked(&headerless));
    }
    message
}

/// Puts the columns in the model's order: by name where they have the model's names.
fn match_model(values: &mut Values, schema: &Schema) -> Result<()> {
    let names: Vec<String> = schema.channels.iter().map(|channel| channel.name.clone()).collect();
    let sources = match values {
        Values::Long(sources) if sources.len() == names.len() => sources,
        Values::Wide(_) if names.len() == 1 => return Ok(()),
        _ => misuse!("give one `value` for each of the model's channels: {}", listed(&names)),
    };
    for (place, name) in names.iter().enumerate() {
        let exact = sources.iter().position(|source| source.name == *name);
        let alike = || sources.iter().position(|source| Key::of(&source.name) == Key::of(name));
        if let Some(found) = exact.or_else(alike) {
            sources.swap(place, found);
        }
    }
    Ok(())
}
