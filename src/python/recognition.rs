//! What `boostcascade.recognition` is built on.

use numpy::{Element, PyUntypedArrayMethods};
use numpy::{IntoPyArray, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::recognition::{self, Bases, CELLS, CHANNELS, Face, Maps, Projection, SIDE, Search, WINDOW_VALUES};
use crate::{InstructionSet, Threads};

/// Copies an array of exactly this shape.
fn matrix<T: Element + Copy, const ROWS: usize, const COLUMNS: usize>(
    array: &PyReadonlyArray2<T>,
) -> PyResult<[[T; COLUMNS]; ROWS]> {
    if array.shape() != [ROWS, COLUMNS] {
        let message = format!("expected the shape [{ROWS}, {COLUMNS}], not {:?}", array.shape());
        return Err(PyValueError::new_err(message));
    }
    let values = array.as_array();
    Ok(std::array::from_fn(|row| std::array::from_fn(|column| values[[row, column]])))
}

/// The last row holds the offsets.
fn projection(array: &PyReadonlyArray2<f32>) -> PyResult<Projection> {
    let [weights @ .., offsets] = matrix::<_, { WINDOW_VALUES + 1 }, _>(array)?;
    Ok(Projection { weights, offsets })
}

fn faces<'a>(array: &'a PyReadonlyArrayDyn<u8>) -> PyResult<&'a [Face]> {
    if !array.shape().ends_with(&[SIDE, SIDE]) || !array.is_c_contiguous() {
        return Err(PyValueError::new_err(format!("faces must be C-contiguous and {SIDE}x{SIDE}")));
    }
    Ok(array.as_slice()?.as_chunks().0)
}

type Plane<'py> = Bound<'py, PyArray2<f32>>;

#[pyfunction]
fn face_maps<'py>(
    face: PyReadonlyArray2<'py, u8>,
    filters: PyReadonlyArray2<f32>,
) -> PyResult<(Plane<'py>, Plane<'py>, Bound<'py, PyArray3<f32>>)> {
    let pixels = matrix::<_, SIDE, SIDE>(&face)?;
    let maps = Maps::new(&std::array::from_fn(|at| pixels[at / SIDE][at % SIDE]), &matrix(&filters)?);
    let py = face.py();
    Ok((
        maps.brightness.into_pyarray(py).reshape([SIDE, SIDE])?,
        maps.detail.into_pyarray(py).reshape([SIDE, SIDE])?,
        maps.shape.into_pyarray(py).reshape([CELLS, CELLS, CHANNELS])?,
    ))
}

#[pyclass(module = "boostcascade._native")]
struct FaceIndex(recognition::Index);

#[pymethods]
impl FaceIndex {
    #[new]
    fn new(
        filters: PyReadonlyArray2<f32>,
        detail: PyReadonlyArray2<f32>,
        shape: PyReadonlyArray2<f32>,
    ) -> PyResult<Self> {
        let bases =
            Bases { filters: matrix(&filters)?, detail: projection(&detail)?, shape: projection(&shape)? };
        Ok(Self(recognition::Index::new(bases, InstructionSet::preferred()?)))
    }

    fn add(
        &mut self,
        py: Python,
        pixels: PyReadonlyArrayDyn<u8>,
        people: Vec<u32>,
        threads: usize,
    ) -> PyResult<()> {
        let faces: Vec<_> = faces(&pixels)?.iter().zip(people).collect();
        py.detach(|| self.0.add(&faces, Threads::new(threads)));
        Ok(())
    }

    fn remove(&mut self, person: u32) {
        self.0.remove(person);
    }

    fn search(
        &self,
        pixels: PyReadonlyArrayDyn<u8>,
        people: usize,
        without: Vec<Option<u32>>,
        exhaustive: bool,
        threads: usize,
    ) -> PyResult<Vec<Vec<(u32, f32)>>> {
        let jobs: Vec<_> = faces(&pixels)?.iter().zip(without).collect();
        Ok(pixels.py().detach(|| {
            Threads::new(threads).map(jobs, |(face, without)| {
                let matches = self.0.search(face, Search { people, without, exhaustive });
                matches.into_iter().map(|found| (found.person, found.distance)).collect()
            })
        }))
    }
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FACE_SIDE", SIDE)?;
    module.add_function(wrap_pyfunction!(face_maps, module)?)?;
    module.add_class::<FaceIndex>()
}
