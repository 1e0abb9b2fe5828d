mod no_literal;
mod numbering;
mod reading;
mod secrets;
mod servers;
mod shapes;
